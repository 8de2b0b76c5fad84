//! Prepared responses, chosen by a request's path and by why it failed.

use std::collections::hash_map::{Entry, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use http::{Request, Response, StatusCode};
use seawall_core::{PathPattern, Reason, Rejection, SettingError, Side, settings};

use crate::grpc;

const LARGEST_FILE: u64 = 1 << 20;

settings! {
    /// One prepared response. gRPC requests never get one.
    pub struct PageSettings {
        /// The reasons that it answers. By default, all.
        on: Vec<Reason> = Reason::ALL.into(),
        /// The paths that it answers. By default, all.
        paths: Vec<PathPattern> = Vec::new(),
        /// By default 200 in a client. In a server 503, or 429 for a rate limit.
        status: Option<u32> = None,
        /// Lets a status of success answer writes too, which then pass for having been made.
        writes: bool = false,
        /// The text of the page.
        body: Option<String> = None,
        /// A file of up to 1 MiB in place of `body`, which is read once.
        file: Option<PathBuf> = None,
        /// By default, plain text or what the file's name suggests.
        content_type: Option<String> = None,
    }
}

impl PageSettings {
    /// Checks that the settings can work. It does not read the file.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::require(!self.on.is_empty(), "on", "must name at least one reason")?;
        self.paths.iter().try_for_each(|path| path.validate("paths"))?;
        let has_one = self.body.is_some() != self.file.is_some();
        SettingError::require(has_one, "body", "or else `file` must be set, and not both")?;
        self.chosen_status().and(self.chosen_type()).map(drop)
    }

    fn chosen_status(&self) -> Result<Option<StatusCode>, SettingError> {
        let read = |code: u32| {
            let is_fit = matches!(code, 200..300 | 400..600) && !matches!(code, 204..=206);
            let status = is_fit.then(|| StatusCode::from_u16(code as u16).ok()).flatten();
            let problem = "must be an HTTP status of success or error that has a whole body";
            status.ok_or_else(|| SettingError::new("status", problem))
        };
        self.status.map(read).transpose()
    }

    fn chosen_type(&self) -> Result<HeaderValue, SettingError> {
        let guess = || match self.file.as_ref().and_then(|it| mime_guess::from_path(it).first_raw())
        {
            Some(kind) if !kind.starts_with("text/") => kind.to_owned(),
            kind => format!("{}; charset=utf-8", kind.unwrap_or("text/plain")),
        };
        HeaderValue::try_from(self.content_type.clone().unwrap_or_else(guess))
            .map_err(|_| SettingError::new("content_type", "must be fit for a header"))
    }
}

fn read(path: &Path) -> Result<Bytes, SettingError> {
    let fail =
        |problem: String| SettingError::new("file", format!("{}: {problem}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| fail(error.to_string()))?;
    let fits = bytes.len() as u64 <= LARGEST_FILE;
    if fits { Ok(bytes.into()) } else { Err(fail("is larger than 1 MiB".into())) }
}

#[derive(Debug, PartialEq)]
struct Page {
    on: Vec<Reason>,
    paths: Vec<PathPattern>,
    status: Option<StatusCode>,
    writes: bool,
    content_type: HeaderValue,
    body: Bytes,
}

/// Prepared responses. The first that fits is given.
#[doc(hidden)]
#[derive(Debug, Default, PartialEq)]
pub struct Pages(Vec<Page>);

/// Those of some [`Pages`] that fit one request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct PageSet(u64);

impl Pages {
    /// Checks that the settings can work. It reads no file.
    pub fn validate(pages: &[PageSettings]) -> Result<(), SettingError> {
        SettingError::require(pages.len() <= 64, "fallback", "may have up to 64 pages")?;
        pages.iter().enumerate().try_for_each(|(index, page)| page.validate().map_err(at(index)))
    }

    /// Prepares pages that [`validate`](Self::validate) has passed. It reads those of their files
    /// that are not among the `files` yet.
    pub fn load<'a>(
        pages: &'a [PageSettings],
        side: Side,
        files: &mut HashMap<&'a Path, Bytes>,
    ) -> Result<Pages, SettingError> {
        let mut load = |page: &'a PageSettings| {
            let body = match page.file.as_deref().map(|path| files.entry(path)) {
                None => page.body.clone().unwrap_or_default().into(),
                Some(Entry::Occupied(file)) => file.get().clone(),
                Some(Entry::Vacant(file)) => {
                    let bytes = read(file.key())?;
                    file.insert(bytes).clone()
                }
            };
            Ok(Page {
                on: page.on.clone(),
                paths: page.paths.clone(),
                writes: page.writes,
                status: page.chosen_status()?.or((side == Side::Client).then_some(StatusCode::OK)),
                content_type: page.chosen_type()?,
                body,
            })
        };
        let pages = pages.iter().enumerate().map(|(index, page)| load(page).map_err(at(index)));
        pages.collect::<Result<_, _>>().map(Pages)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that may answer `request`.
    pub fn fitting<B>(&self, request: &Request<B>) -> PageSet {
        if self.is_empty() || grpc::is_grpc(request.headers()) {
            return PageSet(0);
        }
        let fits = |page: &Page| {
            let would_mislead = page.status.is_some_and(|it| it.is_success()) && !page.writes;
            (request.method().is_safe() || !would_mislead)
                && PathPattern::covers(&page.paths, request.uri().path())
        };
        PageSet(self.0.iter().rev().fold(0, |set, page| set << 1 | u64::from(fits(page))))
    }

    /// The first in `set` that answers `reason`.
    pub fn answer(
        &self,
        set: PageSet,
        reason: Reason,
        rejection: Option<&Rejection>,
    ) -> Option<Response<Bytes>> {
        let mut pages = self.0.iter().enumerate().filter(|(index, _)| set.0 >> index & 1 == 1);
        let (_, page) = pages.find(|(_, page)| page.on.contains(&reason))?;
        let mut response = Response::new(page.body.clone());
        *response.status_mut() = page.status.unwrap_or(match reason {
            Reason::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        });
        response.headers_mut().insert(CONTENT_TYPE, page.content_type.clone());
        if let Some(rejection) = rejection {
            response.extensions_mut().insert(rejection.clone());
            let wait = crate::respond::wait_in(rejection, Duration::from_secs(1));
            if let Some(wait) = wait.filter(|_| !response.status().is_success()) {
                response.headers_mut().insert(RETRY_AFTER, wait.into());
            }
        }
        Some(response)
    }
}

fn at(index: usize) -> impl Fn(SettingError) -> SettingError {
    move |error| error.within(format!("fallback[{index}]"))
}
