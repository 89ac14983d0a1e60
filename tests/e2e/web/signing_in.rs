//! The link that `orchestrator web` prints.

use super::FORM;
use crate::support::*;

/// What a camera would read in the blocks, of which each character is two, one above the other.
fn scan(text: &str) -> String {
    let rows: Vec<Vec<_>> = text
        .lines()
        .take_while(|line| !line.is_empty())
        .map(|line| line.chars().collect())
        .collect();
    let scale = 4;
    let mut picture = rqrr::PreparedImage::prepare_from_bitmap(
        rows[0].len() * scale,
        rows.len() * 2 * scale,
        |x, y| {
            let half = if y / scale % 2 == 0 { '▀' } else { '▄' };
            ![half, '█'].contains(&rows[y / scale / 2][x / scale])
        },
    );
    picture.detect_grids()[0].decode().unwrap().1
}

#[test]
fn a_link_and_its_qr_code_sign_one_browser_in_and_a_preview_does_not_use_it_up() {
    let home = Home::new(|_| say("done"));
    assert_has(home.run(&["web"], 1).err, &["not open", "serve --web"]);
    let served = Served::start(&home, "");
    let printed = home.run(&["web"], 0).out;
    let link = scan(&printed);
    assert_has(&printed, &[&format!("\n{link}\n"), "this machine only"]);
    assert_lacks(&printed, &[&served.token]);

    let path = link
        .strip_prefix(&format!("http://{}", served.address))
        .unwrap();
    let ticket = path.split('?').nth(1).unwrap();
    let preview = served.knock(&format!("GET {path}"), &[], "").is(200);
    assert_lacks(preview.head, &["set-cookie"]);
    served
        .knock(
            "GET /",
            &[&format!("Authorization: Bearer {}", &ticket[7..])],
            "",
        )
        .is(401);

    let sign_in = || served.knock("POST /sign-in", &[FORM], &format!("token={ticket}"));
    let signed = sign_in().is(303);
    let cookie = format!(
        "Cookie: {}",
        signed.header("set-cookie").split(';').next().unwrap()
    );
    served.knock("GET /", &[&cookie], "").is(200);
    assert_has(sign_in().is(401).body, &["has been used"]);
    served.knock(&format!("GET {path}"), &[], "").is(401);
}

#[test]
fn a_link_expires_after_ten_minutes() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let now = chrono::Utc::now().to_rfc3339();
    for (minutes_ago, status) in [(8, 303), (11, 401)] {
        let link = home.json(&["--now", &after(&now, -minutes_ago), "web"]);
        served
            .knock(
                "POST /sign-in",
                &[FORM],
                &format!("token={}", link.text("url")),
            )
            .is(status);
    }
}

#[test]
fn an_address_that_could_break_a_cookie_or_a_link_is_refused() {
    let home = Home::new(|_| say("done"));
    for url in [
        "lab.example/team",
        "https://lab.example/a;b",
        "https://lab.example//x",
        "https://me@lab.example/",
        "https://lab.example/?x",
    ] {
        assert_has(
            home.set(&format!("web.url = '{url}'"))
                .run(&["serve"], 2)
                .err,
            &["line", "`url` takes"],
        );
    }
}
