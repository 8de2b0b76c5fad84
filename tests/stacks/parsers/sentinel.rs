//! Sentinel's rules: whatever is imported gives a document that loads as the same rules.

use seawall_sentinel::{Options, RuleFile, import};
use seawall_stack::{Format, Rules};

pub(crate) const SAMPLES: &[&str] = &[
    r#"[{"resource":"GET:/items/{id}","count":20,"grade":1,"controlBehavior":2,"maxQueueingTimeMs":500,"limitApp":"a"},
        {"resource":"/a/**","count":0.5,"controlBehavior":1,"warmUpPeriodSec":10,"limitApp":"other"}]"#,
    r#"[{"resource":"db","grade":0,"count":200,"timeWindow":5,"slowRatioThreshold":0.5,"minRequestAmount":5,"statIntervalMs":1000}]"#,
    r#"[{"resource":"/hot","paramIdx":0,"count":5,"durationInSec":2,"burstCount":3,"paramFlowItemList":[{"object":"7","count":9}]}]"#,
    r#"[{"resource":"/admin","limitApp":"a,b","strategy":1},{"resource":"/r.*","regex":true,"grade":0,"count":3}]"#,
    r#"{"qps":100,"maxThread":8,"avgRt":50,"highestSystemLoad":4,"highestCpuUsage":0.8}"#,
];

pub(crate) fn check(input: &[u8]) {
    let Ok(file) = RuleFile::read("rules.json", input) else { return };
    let imported = import(&[file], &Options::default());
    imported.rules.validate().unwrap();
    for format in [Format::Toml, Format::Yaml, Format::Json] {
        let text = imported.to_text(format).unwrap();
        assert_eq!(Rules::parse(&text, format).unwrap(), imported.rules, "{text}");
    }
}

#[test]
fn the_samples_are_read() {
    for sample in SAMPLES {
        RuleFile::read("rules.json", sample.as_bytes()).expect(sample);
    }
}
