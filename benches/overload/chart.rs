//! The README's chart: a row for each limiter, and a bar for each scenario.

use std::fmt::Write;

const LABELS: usize = 200;
const COLUMN: usize = 124;
const BAR: f64 = 108.0;
const ROW: usize = 32;
const TOP: usize = 68;

pub(crate) fn draw(scenarios: &[&str], rows: &[(&str, Vec<f64>)]) -> String {
    let (width, height) = (LABELS + COLUMN * scenarios.len(), TOP + ROW * rows.len() + 8);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="13" fill="#1f2937">
<rect width="{width}" height="{height}" fill="#fff"/>
<text x="12" y="26" font-size="15" font-weight="bold">Answers in time under overload, as a share of the backend's capacity</text>
"##
    );
    for (column, name) in scenarios.iter().enumerate() {
        let _ = writeln!(
            svg,
            r#"<text x="{}" y="{}">{name}</text>"#,
            LABELS + column * COLUMN,
            TOP - 10
        );
    }
    for (row, (name, goodputs)) in rows.iter().enumerate() {
        let (y, text_y) = (TOP + row * ROW, TOP + row * ROW + 17);
        let (colour, weight) = if row == 0 { ("#5eead4", "bold") } else { ("#cbd5e1", "normal") };
        let _ = writeln!(svg, r#"<text x="12" y="{text_y}" font-weight="{weight}">{name}</text>"#);
        for (column, goodput) in goodputs.iter().enumerate() {
            let (x, filled) = (LABELS + column * COLUMN, BAR * goodput.min(100.0) / 100.0);
            let _ = writeln!(
                svg,
                r##"<rect x="{x}" y="{y}" width="{BAR}" height="24" fill="#f8fafc"/><rect x="{x}" y="{y}" width="{filled:.0}" height="24" fill="{colour}"/><text x="{}" y="{text_y}" font-weight="{weight}">{goodput:.0}%</text>"##,
                x + 6
            );
        }
    }
    svg + "</svg>\n"
}
