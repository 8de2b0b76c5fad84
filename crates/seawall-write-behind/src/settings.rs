use std::time::Duration;

use seawall_core::{Pressure, Rate, SettingError, Size, settings};

settings! {
    /// When writes are queued, how many may be, and how they are drained.
    pub struct WriteBehindSettings {
        /// Writes are queued at this pressure or more. The default is high.
        pressure: Option<Pressure> = Some(Pressure::High),
        /// Writes are queued while any of these is down, or the resource of the queue's own name.
        needs: Vec<String> = Vec::new(),
        /// Writes are queued while this switch is off.
        switch: Option<String> = None,
        /// Queues every write.
        always: bool = false,
        /// How many writes the queue holds. The default is 10 million.
        max_writes: u32 = 10_000_000,
        /// How large they may be together. The default is 1 GiB.
        max_size: Size = Size(1 << 30),
        /// How large one may be. The default is 1 MiB.
        max_write: Size = Size(1 << 20),
        /// The most deliveries at once. The default is 16.
        concurrency: u32 = 16,
        /// The most deliveries in a given time.
        rate: Option<Rate> = None,
        /// After this many failed deliveries a write is parked. The default is 10.
        attempts: u32 = 10,
        /// The wait after a write's first failure. It doubles, up to 256 times as long. The
        /// default is 100 ms.
        backoff: Duration = Duration::from_millis(100),
        /// How long one delivery may take. The default is 30 s.
        timeout: Duration = Duration::from_secs(30),
    }
}

impl WriteBehindSettings {
    /// Adds a dependency that the writes need.
    #[must_use]
    pub fn need(mut self, dependency: impl Into<String>) -> WriteBehindSettings {
        self.needs.push(dependency.into());
        self
    }

    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        Pressure::validate(self.pressure, "pressure")?;
        SettingError::require(self.switch.as_deref() != Some(""), "switch", "must not be empty")?;
        SettingError::nonzero(self.max_writes, "max_writes")?;
        SettingError::require(self.max_size.0 > 0, "max_size", "must be more than zero")?;
        let is_sound = (1..=1 << 30).contains(&self.max_write.0);
        SettingError::require(is_sound, "max_write", "must be more than zero, up to 1 GiB")?;
        SettingError::nonzero(self.concurrency, "concurrency")?;
        self.rate.map_or(Ok(()), |rate| rate.validate("rate"))?;
        SettingError::nonzero(self.attempts, "attempts")?;
        SettingError::positive(self.backoff, "backoff")?;
        SettingError::positive(self.timeout, "timeout")
    }
}
