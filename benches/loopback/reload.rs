//! How the time to read and apply rules grows with them.

use tokio::time::Instant;

use seawall::{Format, Rules, Seawall};

use crate::quartiles::quartiles;

fn text(resources: u32, limit: u32, format: Format) -> String {
    let table = |number| {
        format!(
            "[client.dependency-{number}]\ntimeout.attempt = '{limit}ms'\nretry.attempts = 3
            bulkhead = {{ limit = {limit}, queue = 10 }}\n"
        )
    };
    Rules::from_toml(&(0..resources).map(table).collect::<String>()).unwrap().to_text(format)
}

/// The milliseconds that a reload takes in which every resource changes.
fn reload(resources: u32, format: Format) -> f64 {
    let (wall, texts) = (Seawall::new(), [100, 200].map(|limit| text(resources, limit, format)));
    (0..resources).for_each(|number| drop(wall.client(&format!("dependency-{number}"))));
    let time = |text: &String| {
        let began = Instant::now();
        wall.update(Rules::parse(text, format).unwrap()).unwrap();
        began.elapsed().as_secs_f64() * 1e3
    };
    quartiles(texts.iter().cycle().take(9).map(time))[1]
}

pub(crate) fn report() {
    println!("\n| A reload, in ms | 10 resources | 100 | 1,000 | 10,000 |\n|---|--:|--:|--:|--:|");
    for format in [Format::Toml, Format::Yaml, Format::Json] {
        let times = [10, 100, 1000, 10_000].map(|it| format!("{:.2}", reload(it, format)));
        println!("| {format:?} | {} |", times.join(" | "));
    }
}
