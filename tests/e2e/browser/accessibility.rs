//! Every view of a busy home, as axe judges it.

use super::*;
use crate::web::{busy_home, views_of};

#[test]
#[ignore = "needs chromium, chromedriver and axe-core; .ci/install installs them"]
fn axe_finds_nothing_serious_and_nothing_runs_off_the_edge() {
    let axe = std::fs::read_to_string(installed("node_modules/axe-core/axe.min.js")).unwrap();
    let (home, served) = busy_home("");
    let browser = Browser::signed_in(&served, json!({}));
    let mut findings = Vec::new();
    for (width, scheme) in [(320, "light"), (1280, "dark")] {
        let screen =
            json!({"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": width < 800});
        browser.emulate("Emulation.setDeviceMetricsOverride", screen);
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        browser.emulate("Emulation.setEmulatedMedia", media);
        for path in views_of(&home) {
            browser.open(&path);
            browser.execute(&axe);
            let found = browser.execute(
                "for (const each of document.getAnimations()) each.cancel(); \
                 for (const each of document.querySelectorAll('details')) each.open = true; \
                 return axe.run().then(({violations}) => violations \
                   .filter(({impact}) => ['serious', 'critical'].includes(impact)) \
                   .map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`))",
            );
            findings.extend(
                found
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| format!("{path} at {width}: {it}")),
            );
            if browser.eval(&format!("document.documentElement.scrollWidth > {width}")) == true {
                findings.push(format!("{path} is wider than {width}"));
            }
        }
    }
    assert!(findings.is_empty(), "{findings:#?}");
}
