//! Which local files rules may name.
//!
//! A page's file is served to anyone, and a queue's file is written. Whoever can edit the rules in
//! a centre or a dashboard must not gain either power over the rest of the disk.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf, absolute};

use seawall_core::SettingError;
use seawall_stack::{FileRole, Rules};

use crate::FollowOptions;

fn is_within(file: &Path, folder: &Path) -> bool {
    let descends = |rest: &Path| rest.components().all(|it| matches!(it, Component::Normal(_)));
    absolute(folder).is_ok_and(|folder| file.strip_prefix(folder).is_ok_and(descends))
}

/// The files that the program, or a local rules file, has named.
#[derive(Default)]
pub(crate) struct KnownFiles(HashSet<(FileRole, PathBuf)>);

impl KnownFiles {
    pub(crate) fn learn(&mut self, rules: &mut Rules) {
        self.0.extend(
            rules.files_mut().filter_map(|(role, _, file)| Some((role, absolute(file).ok()?))),
        );
    }

    /// Checks that `rules` name only known files, or ones in the folders that `options` allow.
    /// Unless they are `located` already, their paths are relative to those folders.
    pub(crate) fn confine(
        &self,
        rules: &mut Rules,
        options: &FollowOptions,
        located: bool,
    ) -> Result<(), SettingError> {
        for (role, table, file) in rules.files_mut() {
            let (folder, option) = match role {
                FileRole::Page => (&options.pages, "pages_in"),
                FileRole::Queue => (&options.queues, "queues_in"),
            };
            let is_known =
                |file: &Path| absolute(file).is_ok_and(|file| self.0.contains(&(role, file)));
            if is_known(file) {
                continue;
            }
            if let Some(folder) = folder.as_ref().filter(|_| !located) {
                *file = folder.join(&file);
            }
            let is_allowed = |folder| absolute(&file).is_ok_and(|file| is_within(&file, folder));
            if !is_known(file) && !folder.as_deref().is_some_and(is_allowed) {
                let problem = format!(
                    "must be a file that the service's own rules name, or one in the folder that \
                     it allows with `{option}`"
                );
                return Err(SettingError::new("file", problem).within(table));
            }
        }
        Ok(())
    }
}
