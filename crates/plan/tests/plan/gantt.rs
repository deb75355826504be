//! The three pictures.

use waypost_plan::{Picture, Plan};

use crate::{facts, plan, schedule};

#[test]
fn the_critical_path_is_marked_without_colour() {
    let plan = plan(&["a lead: 9d", "b lead: 2d", "m kind: milestone; after: a, b"]);
    for (picture, mark) in [
        (Picture::Text, '*'),
        (Picture::Svg, '▶'),
        (Picture::Mermaid, '▶'),
    ] {
        let chart = schedule(&plan).gantt(&facts(), picture);
        let rows = chart.lines().filter(|line| line.contains("Step "));
        let marked: Vec<_> = rows.map(|row| row.contains(mark)).collect();
        assert_eq!(marked, [true, false, true], "{chart}");
    }
}

#[test]
fn a_title_stays_text_in_every_picture() {
    let plan =
        Plan::parse("## Steps\n### click <script>&\x1b[2J :x; %% #1\n- actor: outside: </svg>");
    let draw = |picture| schedule(&plan).gantt(&facts(), picture);
    assert!(!draw(Picture::Text).contains('\x1b'));
    let svg = draw(Picture::Svg);
    assert!(
        svg.contains("&lt;script&gt;&amp; ")
            && svg.contains("&lt;/svg&gt;")
            && !svg.contains("<script")
    );
    let mermaid = draw(Picture::Mermaid);
    let (label, data) = mermaid.lines().last().unwrap().split_once(':').unwrap();
    assert!(label.starts_with("    ▶ click") && !label.contains(['<', ';', '%', '#']));
    assert_eq!(data, "crit, 2026-10-07, 6h");
}
