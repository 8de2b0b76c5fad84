//! Measures each cell in a process of its own.
//!
//! The large rows leave the heap in pieces. In what they leave, the same call can cost a
//! microsecond more for one side of a later cell than for the other.

use std::env;
use std::process::{Command, ExitCode, Stdio};

use crate::cell::{self, Cell};
use crate::hosts::Host;
use crate::row::Row;

const ROW: &str = "CELL_ROW";
const HOST: &str = "CELL_HOST";
const THREADS: &str = "CELL_THREADS";

/// As [`cell::measure`], for the row with this `number`.
pub(crate) fn measure(number: usize, host: Host, threads: u64) -> Result<Cell, String> {
    let cell =
        [(ROW, number.to_string()), (HOST, host.name().into()), (THREADS, threads.to_string())];
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.envs(cell).stderr(Stdio::inherit()).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    match Vec::from_iter(said.split(' ').map_while(|it| it.parse().ok()))[..] {
        [shown, bare, gap] if output.status.success() => Ok(Cell { shown, bare, gap }),
        _ => Err(format!("{said} ({})", output.status)),
    }
}

/// Measures a cell, if this process was started for one.
pub(crate) fn serve(rows: &'static [Row]) -> Option<ExitCode> {
    let row = &rows[env::var(ROW).ok()?.parse::<usize>().unwrap()];
    let host = Host::ALL.into_iter().find(|it| it.name() == env::var(HOST).unwrap()).unwrap();
    Some(match cell::measure(row, host, env::var(THREADS).unwrap().parse().unwrap()) {
        Ok(Cell { shown, bare, gap }) => {
            print!("{shown} {bare} {gap}");
            ExitCode::SUCCESS
        }
        Err(why) => {
            print!("{why}");
            ExitCode::FAILURE
        }
    })
}
