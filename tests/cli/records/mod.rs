//! The commands that keep project records.

mod context;
mod formats;
mod moving;
mod projects;

use crate::sandbox::Sandbox;

const SHED: &str = "projects/2027-03-02-shed";

/// The long form, for a project called `slug`.
fn scaffold(slug: &str) -> String {
    format!(
        "scaffold --slug {slug} --name Shed --owner ada --goal 'A dry shed' --date 2027-03-02 \
         --summary Roofing --read-when Building --keep share --audience Family --actor ada \
         --next-action '-5 nails: buy more'"
    )
}

fn with_shed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.waypost(&scaffold("shed")).exits(0);
    sandbox
}
