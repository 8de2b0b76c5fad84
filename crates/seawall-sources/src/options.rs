//! How a source is followed.

use std::path::PathBuf;
use std::time::Duration;

/// The options of [`LiveRules::follow_with`](crate::LiveRules::follow_with).
#[derive(Clone, Debug)]
#[must_use]
pub struct FollowOptions {
    pub(crate) copy: Option<PathBuf>,
    pub(crate) start_anyway: bool,
    pub(crate) pages: Option<PathBuf>,
    pub(crate) queues: Option<PathBuf>,
    pub(crate) timeout: Duration,
    pub(crate) reread: Duration,
}

impl Default for FollowOptions {
    fn default() -> FollowOptions {
        FollowOptions {
            copy: None,
            start_anyway: false,
            pages: None,
            queues: None,
            timeout: Duration::from_secs(5),
            reread: Duration::from_secs(10),
        }
    }
}

impl FollowOptions {
    /// Keeps the last good rules in this file, to start from when the source is down, or holds bad
    /// rules or none. By default nothing is written.
    pub fn local_copy(self, path: impl Into<PathBuf>) -> FollowOptions {
        FollowOptions { copy: Some(path.into()), ..self }
    }

    /// Starts with the `Seawall`'s present rules where start-up would otherwise fail.
    pub fn start_anyway(self) -> FollowOptions {
        FollowOptions { start_anyway: true, ..self }
    }

    /// Lets rules from a centre, or saved ones, serve any file in `folder` as a page.
    pub fn pages_in(self, folder: impl Into<PathBuf>) -> FollowOptions {
        FollowOptions { pages: Some(folder.into()), ..self }
    }

    /// Lets rules from a centre, or saved ones, keep queues in any file in `folder`.
    pub fn queues_in(self, folder: impl Into<PathBuf>) -> FollowOptions {
        FollowOptions { queues: Some(folder.into()), ..self }
    }

    /// How long one read or write may take, with connecting. The default is 5 s.
    pub fn timeout(self, timeout: Duration) -> FollowOptions {
        FollowOptions { timeout, ..self }
    }

    /// How often the source is read although it has told of no change. The default is 10 s.
    pub fn reread(self, reread: Duration) -> FollowOptions {
        FollowOptions { reread, ..self }
    }
}
