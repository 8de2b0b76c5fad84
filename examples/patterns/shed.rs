//! Five times the capacity, with a tenth of the traffic critical, on virtual time.

use std::time::Duration;

use seawall::Seawall;
use seawall_sim::{Results, Scenario};

fn show(name: &str, results: Results) {
    let seen = results.judged();
    let (goodput, (sent, served)) = (seen.goodput() * 100.0, seen.critical);
    println!("{name}: goodput {goodput:.1}%, and {served} of {sent} critical calls served");
}

fn main() -> Result<(), seawall::RulesError> {
    let surge =
        Scenario { critical: 0.1, ..Scenario::calm().load(5.0).lasting(Duration::from_secs(6)) };
    let wall = Seawall::from_toml("server.shop.priority.critical = ['/critical']")?;
    show("unprotected", surge.run(1, |backend| backend));
    show("with Seawall", surge.run(1, |backend| wall.server("shop").layer(backend)));
    Ok(())
}
