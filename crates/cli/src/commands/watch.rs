//! `waypost watch`, and the page beside a drive.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use camino::Utf8Path;
use serde_json::json;
use waypost_core::{Cancel, Problem};
use waypost_drive::Drive;
use waypost_project::Workspace;
use waypost_web::{Server, Site};

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The first line of output is the page's address. Whoever has it can steer the \
    projects, and the page has no TLS. Ctrl-C ends it."
)]
pub(crate) struct Args {
    #[command(flatten)]
    listen: Listen,
}

#[derive(Debug, clap::Args)]
pub(super) struct Listen {
    /// The page's port [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The IP address on which the page listens [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<IpAddr>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let (cwd, cancel) = (&context.cwd, context.cancel_on_signals()?);
        let mut site = site(context, cwd, &cancel);
        // The project that the user is in may be below no `projects/`.
        if let Ok(own) =
            waypost_ops::choose_project(&Workspace::nearest(cwd, context.clock), cwd, None)
        {
            site = site.with_project(own.dir());
        }
        let _server = self.listen.serve(context, site)?;
        while !cancel.is_requested() {
            cancel.sleep(Duration::from_secs(3600));
        }
        Ok(Status::Interrupted)
    }
}

fn site(context: &Context, folder: &Utf8Path, cancel: &Cancel) -> Site {
    let person = context.git_host().user_slug(folder).unwrap_or_default();
    Site::new(
        folder,
        context.clock,
        context.launcher_until(cancel.clone()),
    )
    .with_person(&person)
}

impl Listen {
    /// Serves the page of a user in `folder` while `work` runs the `drive`.
    pub(super) fn beside(
        &self,
        context: &Context,
        folder: &Utf8Path,
        drive: &Drive,
        person: Option<&str>,
        work: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let cancel = context.cancel_on_signals()?;
        let site = site(context, folder, &cancel).with_project(drive.project_dir());
        let server = self.serve(context, person.into_iter().fold(site, Site::with_person))?;
        let outcome = work();
        server.finish(&cancel);
        outcome
    }

    fn serve(&self, context: &Context, site: Site) -> Result<Server, Failure> {
        let ip = self.bind.unwrap_or(Ipv4Addr::LOCALHOST.into());
        let address = SocketAddr::new(ip, self.port.unwrap_or(0));
        let server = Server::start(site, address).map_err(|error| {
            let problem = Problem::new(format!("cannot listen on {address}: {error}"));
            Failure::usage(
                problem.with_advice("choose another --port or --bind, or leave them out"),
            )
        })?;
        let out = context.out;
        match out.wants_json() {
            true => out.line(json!({ "url": server.url() }))?,
            false => out.line(server.url())?,
        }
        out.note("Open that address in a browser. Keep it to yourself: it can approve work.");
        if !ip.is_loopback() {
            out.note("Warning: the page has no TLS, so whoever can read this network's traffic can steer your projects.");
        }
        Ok(server)
    }
}
