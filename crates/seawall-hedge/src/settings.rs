use std::time::Duration;

use seawall_core::latency::Latencies;
use seawall_core::{Percent, SettingError, Size, settings};

settings! {
    /// The settings of a [`Hedge`](crate::Hedge).
    pub struct HedgeSettings {
        /// A call is hedged once it is slower than this share of recent ones. The default is 95%.
        percentile: Percent = Percent(95.0),
        /// A fixed wait, in place of the percentile. By default, none.
        delay: Option<Duration> = None,
        /// The hedges that successes earn. The default is 5%.
        budget: Percent = Percent(5.0),
        /// The hedges that the budget can save up. It starts with none. The default is 10.
        reserve: u32 = 10,
        /// How long hedging stops when the dependency asks for less load. The default is 5 s.
        pause: Duration = Duration::from_secs(5),
        /// How much of a body is kept. A longer one is not hedged. The default is 256 KiB.
        replay: Size = Size(256 * 1024),
    }
}

impl HedgeSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        Latencies::validate(self.percentile, "percentile")?;
        SettingError::positive(self.delay, "delay")?;
        self.budget.validate("budget")?;
        SettingError::nonzero(self.reserve, "reserve")?;
        SettingError::positive(self.pause, "pause")
    }
}
