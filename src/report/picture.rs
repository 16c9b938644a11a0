//! Draws the pixels around a wrong texel as grids of values.

use console::style;

use super::inert_line;
use crate::judge::{Picture, Pixel};

/// The expected grid above the actual one. Wrong pixels are starred, which shows without colour too.
pub(super) fn grids(picture: &Picture) -> Vec<String> {
    let pixels = picture.rows.iter().flatten();
    let columns = picture.rows.first().map_or(0, Vec::len);
    let headings: Vec<_> = (picture.x..picture.x + columns).map(|x| format!("x={x}")).collect();
    let texts = pixels.flat_map(|pixel| [&pixel.want, &pixel.got]).chain(&headings);
    let width = texts.map(|text| text.chars().count()).max().unwrap_or(0);

    let grid = |title: &str, value: fn(&Pixel) -> &str| {
        let heading: String = headings.iter().map(|heading| format!(" {heading:>width$} ")).collect();
        let mut lines = vec![format!("{title:<8}{heading}")];
        for (row, y) in picture.rows.iter().zip(picture.y..) {
            let cells = row.iter().map(|pixel| {
                let text = format!(" {:>width$}", inert_line(value(pixel)));
                if pixel.wrong { style(text + "*").red().to_string() } else { text + " " }
            });
            lines.push(format!("{:>8}{}", format!("y={y}"), cells.collect::<String>()));
        }
        lines
    };
    [grid("expected", |pixel| &pixel.want), grid("got", |pixel| &pixel.got)].concat()
}
