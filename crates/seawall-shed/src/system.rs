//! CPU use and load average. Without the `system` feature, the settings that need them are refused.

use seawall_core::time::Tick;

#[derive(Default)]
pub(crate) struct System {
    #[cfg(feature = "system")]
    probe: Option<Probe>,
}

#[cfg(feature = "system")]
struct Probe {
    system: sysinfo::System,
    cores: f64,
    /// When the process's CPU time was last read, and what it was in milliseconds.
    last: Option<(Tick, u64)>,
    share: f64,
}

#[cfg(feature = "system")]
impl System {
    /// The share of its allowed CPU that this process has lately used.
    pub(crate) fn cpu(&mut self, now: Tick) -> f64 {
        use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};

        let probe = self.probe.get_or_insert_with(|| {
            // This honours CPU affinity and a container's quota, in whole cores.
            let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
            Probe { system: sysinfo::System::new(), cores, last: None, share: 0.0 }
        });
        let Ok(pid) = sysinfo::get_current_pid() else { return 0.0 };
        let kind = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        probe.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
        let used = probe.system.process(pid).map_or(0, sysinfo::Process::accumulated_cpu_time);
        if let Some((then, before)) = probe.last.replace((now, used)) {
            let share = used.saturating_sub(before) as f64
                / 1e3
                / now.since(then).as_secs_f64()
                / probe.cores;
            // The kernel counts in steps of 10 ms, so one period alone is coarse.
            probe.share += (share - probe.share) / 2.0;
        }
        probe.share
    }

    pub(crate) fn load_average() -> f64 {
        sysinfo::System::load_average().one
    }
}

#[cfg(not(feature = "system"))]
impl System {
    pub(crate) fn cpu(&mut self, _: Tick) -> f64 {
        f64::NAN
    }

    pub(crate) fn load_average() -> f64 {
        f64::NAN
    }
}
