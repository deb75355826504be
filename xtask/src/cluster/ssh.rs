//! Hosts with a real sshd, each in a network namespace with one link to the lab.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Cluster;
use super::lab::{Lab, Machine, eventually};
use super::project::DRIVER;
use super::trials::Trials;

const PREFIX: &str = "build";

pub fn test(trials: Trials<'_>) -> Result<()> {
    let hosts = Hosts::start(trials.lab, 2, 1)?;
    trials.of_every_engine(&hosts)?;
    trials.run(&hosts, "a host that is cut off costs no attempt", || {
        let project = trials.project(&hosts, "cut-off", 1)?;
        let (drive, worker) = project.start_held()?;
        let host = worker.machine()?;
        let down = format!("nsenter --net=/run/netns/{host} ip link set eth0 down");
        trials.lab.run(&down)?;
        project.release()?;
        let worked_on = project.finish(drive)?;
        ensure!(worked_on != [host], "the work of the lost host has landed");
        Ok(())
    })
}

pub struct Hosts {
    names: Vec<String>,
    slots: u32,
}

impl Hosts {
    pub fn start(lab: &Lab, count: u32, slots: u32) -> Result<Self> {
        let (driver, home) = (lab.machine(DRIVER)?, lab.home());
        // Neither side is to read the settings or the keys of the real machine.
        lab.run("mount -t tmpfs none /etc/ssh")?;
        lab.run("mkdir /run/netns")?;
        let path = std::env::var("PATH")?;
        // sshd wants to be started by its full path.
        let mut places = path.split(':').map(|folder| format!("{folder}/sshd"));
        let sshd = places.find(|file| std::path::Path::new(file).exists());
        let sshd = sshd.context("cannot find sshd; install openssh-server")?;

        let new_key = |machine: &Machine| {
            let mut keygen = machine.command("ssh-keygen -q -t ed25519 -f key -N");
            ensure!(keygen.arg("").status()?.success(), "ssh-keygen failed");
            Ok(fs_err::read_to_string(machine.files.join("key.pub"))?)
        };
        let user_key = new_key(&driver)?;
        let (mut names, mut settings, mut known) = (Vec::new(), String::new(), String::new());
        for number in 1..=count {
            let (name, network) = (format!("{PREFIX}{number}"), format!("10.77.{number}"));
            let there = format!("nsenter --net=/run/netns/{name}");
            for line in [
                format!("touch /run/netns/{name}"),
                format!("unshare --net=/run/netns/{name} ip link set lo up"),
                format!("ip link add {name} type veth peer name eth0 netns {name}"),
                format!("ip address add {network}.1/24 dev {name}"),
                format!("ip link set {name} up"),
                format!("{there} ip address add {network}.2/24 dev eth0"),
                format!("{there} ip link set eth0 up"),
            ] {
                lab.run(&line)?;
            }
            let host = lab.machine(&name)?.on_its_own_network();
            known += &format!("{network}.2 {}", new_key(&host)?);
            settings += &format!("Host {name}\nHostName {network}.2\n");
            host.write(".ssh/authorized_keys", &user_key)?;
            host.write(
                "sshd_config",
                format!(
                    "ListenAddress {network}.2:2222\nHostKey {home}/key\nPidFile none\nUseDNS no\n\
                     UsePAM no\nAuthenticationMethods publickey\nDisableForwarding yes\n\
                     StrictModes no\nSetEnv \"PATH={path}\" TMPDIR={home}/tmp\n"
                ),
            )?;
            let server = host.command(&format!("{sshd} -D -e -f {home}/sshd_config"));
            lab.serve(&name, server)?;
            names.push(name);
        }
        settings += "Host *\nPort 2222\nIdentityFile ~/key\n";
        driver.write(".ssh/config", settings)?;
        driver.write(".ssh/known_hosts", known)?;
        driver.read("chmod go-w .ssh/config")?;
        for name in &names {
            eventually(|| driver.read(&format!("ssh {name} true")))?;
        }
        Ok(Self { names, slots })
    }
}

impl Cluster for Hosts {
    fn workers(&self) -> Value {
        json!({ "engine": "ssh", "hosts": self.names, "slots": self.slots, "silenceSeconds": 10 })
    }

    fn machine_prefix(&self) -> &'static str {
        PREFIX
    }

    fn jobs(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
