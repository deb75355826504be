variable "image" {
  type        = string
  description = "The image of a worker. If it is empty, workers run on the node itself."
}

job "waypost" {
  type = "batch"
  parameterized {}

  group "worker" {
    # The drive sends a lost job elsewhere by itself.
    restart {
      attempts = 0
      mode     = "fail"
    }
    reschedule {
      attempts  = 0
      unlimited = false
    }

    task "worker" {
      driver = var.image == "" ? "raw_exec" : "docker"
      config {
        image   = var.image == "" ? null : var.image
        init    = var.image == "" ? null : true
        command = "waypost"
        args    = ["worker", "--listen"]
      }
      resources {
        cpu    = 4000
        memory = 4096
      }
    }
  }
}
