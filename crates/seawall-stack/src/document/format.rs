/// The language that rules are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// TOML.
    #[default]
    Toml,
    /// YAML.
    Yaml,
    /// JSON.
    Json,
}

impl Format {
    /// `toml`, `yaml` or `json`.
    pub fn name(self) -> &'static str {
        ["toml", "yaml", "json"][self as usize]
    }

    /// The format that has this name in any letter case, where `yml` is YAML too.
    pub fn named(name: &str) -> Option<Format> {
        let name = if name.eq_ignore_ascii_case("yml") { "yaml" } else { name };
        let all = [Format::Toml, Format::Yaml, Format::Json];
        all.into_iter().find(|format| format.name().eq_ignore_ascii_case(name))
    }

    /// The format that the ending of a file's or a key's `name` stands for.
    pub fn of_file(name: &str) -> Option<Format> {
        Format::named(name.rsplit_once('.')?.1)
    }
}
