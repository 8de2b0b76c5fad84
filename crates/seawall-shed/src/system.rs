//! CPU use and load average. A reading that the platform does not give trips nothing.

use std::fs::read_to_string;

use seawall_core::time::Tick;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};

#[derive(Default)]
pub(crate) struct System {
    /// With the cores that this process may use. Made when first needed.
    system: Option<(sysinfo::System, f64)>,
    /// When the process's CPU time was last read, and what it was in milliseconds.
    last: Option<(Tick, u64)>,
    share: f64,
}

/// The cores that a cgroup's `QUOTA PERIOD` allows, unless it is unlimited.
fn quota_cores(text: &str) -> Option<f64> {
    let mut numbers = text.split_whitespace().map(|number| number.parse::<u32>().ok());
    Some(f64::from(numbers.next()??) / f64::from(numbers.next()??))
}

fn allowed_cores() -> f64 {
    let read = |name| read_to_string(format!("/sys/fs/cgroup/{name}")).ok();
    let version_1 = || Some(read("cpu/cpu.cfs_quota_us")? + &read("cpu/cpu.cfs_period_us")?);
    // The standard library knows of quotas too, but makes half a core a whole one.
    let quota = read("cpu.max").or_else(version_1).and_then(|text| quota_cores(&text));
    let whole = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    quota.filter(|&quota| quota < whole + 1.0).unwrap_or(whole)
}

impl System {
    /// The share of its allowed CPU that this process has lately used.
    pub(crate) fn cpu(&mut self, now: Tick) -> Option<f64> {
        let (system, cores) = match &mut self.system {
            Some(system) => system,
            none => none.insert((sysinfo::System::new().ok()?, allowed_cores())),
        };
        let (pid, kind) = (
            sysinfo::get_current_pid().ok()?,
            ProcessRefreshKind::nothing().without_tasks().with_cpu(),
        );
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
        let used = system.process(pid)?.accumulated_cpu_time();
        let (then, before) = self.last.replace((now, used))?;
        let share =
            used.saturating_sub(before) as f64 / 1e3 / now.since(then).as_secs_f64() / *cores;
        // The kernel counts in steps of 10 ms, so one period alone is coarse.
        self.share += (share - self.share) / 2.0;
        Some(self.share)
    }

    pub(crate) fn load_average() -> Option<f64> {
        Some(sysinfo::System::load_average().ok()?.one)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_containers_quota_counts_in_fractions_of_a_core() {
        let quotas = ["50000 100000\n", "250000\n100000\n", "max 100000\n", "-1\n100000\n"];
        assert_eq!(quotas.map(quota_cores), [Some(0.5), Some(2.5), None, None]);
    }

    #[test]
    #[cfg(unix)]
    fn the_load_average_can_be_read() {
        assert!(System::load_average().unwrap() >= 0.0);
    }
}
