//! Finds the links of a built site that lead to no file, or to no place in it.

use anyhow::Result;
use camino::Utf8Path;

/// Of the pages directly in `site`. Links to other hosts are not tried.
pub(super) fn broken(site: &Utf8Path) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for entry in site.read_dir_utf8()? {
        let page = entry?.into_path();
        // That one is served under any path, so its links start at the host.
        if page.extension() != Some("html") || page.ends_with("404.html") {
            continue;
        }
        let html = fs_err::read_to_string(&page)?;
        let values = [" href=\"", " src=\""]
            .into_iter()
            .flat_map(|start| html.split(start).skip(1));
        for link in values
            .filter_map(|rest| rest.split('"').next())
            .filter(|it| !it.contains(':'))
        {
            let (file, place) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                site.join(file)
            };
            let has_place = || {
                fs_err::read_to_string(&target)
                    .is_ok_and(|it| it.contains(&format!(" id=\"{place}\"")))
            };
            if !(target.exists() && (place.is_empty() || has_place())) {
                broken.push(format!("{}: {link}", page.file_name().unwrap_or_default()));
            }
        }
    }
    broken.sort();
    Ok(broken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_needs_its_file_and_its_place() -> Result<()> {
        let site = camino_tempfile::tempdir()?;
        let links = [
            "#top",
            "b.html#here",
            "b.html#top",
            "c.html",
            "https://example.test/x",
        ];
        let html = String::from_iter(links.map(|it| format!("<a href=\"{it}\">")));
        fs_err::write(site.path().join("a.html"), format!("<h1 id=\"top\">{html}"))?;
        fs_err::write(
            site.path().join("b.html"),
            "<h1 id=\"here\"><img src=\"d.png\">",
        )?;
        assert_eq!(
            broken(site.path())?,
            ["a.html: b.html#top", "a.html: c.html", "b.html: d.png"]
        );
        Ok(())
    }
}
