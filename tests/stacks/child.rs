//! Runs the current test again in a process of its own, which can then be killed.

use std::io::{BufRead, BufReader, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use crate::support::*;

const ORDERS: &str = "SEAWALL_TEST_ORDERS";
/// Tells the child's news from the test harness's own output.
const MARK: &str = "news: ";

/// What this process was told to do, if it is such a child.
pub(crate) fn orders() -> Option<String> {
    std::env::var(ORDERS).ok()
}

/// Sends a line to the parent. One short write to a pipe arrives whole or not at all.
pub(crate) fn tell(news: impl std::fmt::Display) {
    if std::io::stdout().write_all(format!("\n{MARK}{news}\n").as_bytes()).is_err() {
        // The parent has gone, and nobody else would end this process.
        process::exit(1);
    }
}

/// It is killed when this is dropped.
pub(crate) struct Child {
    process: process::Child,
    news: Receiver<String>,
}

impl Child {
    /// Starts it with `orders`.
    pub(crate) fn start(orders: &str) -> Child {
        // The harness names each test's thread after the test.
        let test = std::thread::current().name().unwrap().to_owned();
        let mut process = Command::new(std::env::current_exe().unwrap())
            .args([&test, "--exact", "--include-ignored", "--nocapture"])
            .env(ORDERS, orders)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, news)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let lines = output.lines().map_while(Result::ok);
            let mut news = lines.filter_map(|line| line.strip_prefix(MARK).map(String::from));
            news.try_for_each(|line| sender.send(line))
        });
        Child { process, news }
    }

    /// The next line that it [`tell`]s, or `None` once it has ended.
    pub(crate) fn next(&self) -> Option<String> {
        let line = self.news.recv_timeout(secs(120));
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "the child has stalled");
        line.ok()
    }

    /// Sends SIGKILL, and gives what it had still told.
    pub(crate) fn kill(mut self) -> Vec<String> {
        self.process.kill().unwrap();
        assert_eq!(self.process.wait().unwrap().code(), None, "the child ended by itself");
        self.news.iter().collect()
    }

    /// Waits for it to pass, and gives what it had still told.
    pub(crate) fn finish(mut self) -> Vec<String> {
        let news = std::iter::from_fn(|| self.next()).collect();
        assert!(self.process.wait().unwrap().success(), "the child failed");
        news
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
