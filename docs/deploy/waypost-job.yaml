apiVersion: batch/v1
kind: Job
metadata:
  name: waypost
spec:
  # Removes the Job of a killed drive even if no drive follows.
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      # Agents and checks have no business with the cluster's API.
      automountServiceAccountToken: false
      # Gives the pod a first process that collects orphans.
      shareProcessNamespace: true
      containers:
        - name: worker
          image: waypost-worker:latest
          command: [waypost, worker, --listen]
          terminationMessagePolicy: FallbackToLogsOnError
          envFrom:
            # The agent's key, if agents run here.
            - secretRef: { name: waypost-agent, optional: true }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 4Gi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
