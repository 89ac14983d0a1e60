//! The page below a path, behind a real nginx with TLS, set up as the manual says.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use super::*;

/// Where Debian installs it, which is not on a user's PATH.
const NGINX: &str = "/usr/sbin/nginx";

fn start_nginx(folder: &Path, port: u16, page: &str) -> Running {
    assert!(
        Path::new(NGINX).exists(),
        "nginx is missing; .ci/install installs it"
    );
    Certificate::make(folder, "DNS:lab.example");

    let manual = include_str!("../../../docs/web.md");
    let (_, rest) = manual.split_once("```nginx\n").unwrap();
    let location = rest
        .split("```")
        .next()
        .unwrap()
        .replace("127.0.0.1:8470", page);
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|purpose| format!("{purpose}_temp_path {purpose};"));
    let settings = format!(
        "daemon off; master_process off; pid pid; events {{}}
         http {{ access_log off; {}
           server {{ listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; {location} }} }}",
        scratch.concat()
    );
    std::fs::write(folder.join("nginx.conf"), settings).unwrap();
    let mut command = Command::new(NGINX);
    command
        .arg("-p")
        .arg(folder)
        .args(["-c", "nginx.conf", "-e", "errors.log"]);
    let nginx = Running(command.spawn().unwrap());
    until("nginx listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    nginx
}

#[test]
#[ignore = "needs chromium, chromedriver, nginx and openssl; .ci/install installs them"]
fn a_link_signs_a_phone_in_and_the_chat_streams_and_uploads_through_the_proxy() {
    let gate = Gate::default();
    let reply = Reply::Stalls(
        say("See work/a.md, and so on and on and on. END").into(),
        gate.clone(),
    );
    let home = Home::new(move |_| reply.clone());
    home.write("agents/cabal/work/a.md", "THE-DRAFT");
    let large = home
        .write("../large.txt", "A line of a log.\n".repeat(200_000))
        .canonicalize()
        .unwrap();
    let port = free_port();
    let url = format!("https://lab.example:{port}/team");
    let served = Served::start(&home, &format!("web.url = '{url}/'"));
    let _nginx = start_nginx(home.outside.path(), port, &served.address);

    let browser = Browser::start(&served, phone());
    browser.visit(home.json(&["web"]).text("url"));
    browser.click("button");
    browser.sees("h1", "Team");
    assert_eq!(browser.eval("location.href"), format!("{url}/"));
    let manifest = "fetch(document.querySelector('[rel=manifest]').href).then(async (answer) => \
                    new URL((await answer.json()).start_url, answer.url).href)";
    assert_eq!(browser.eval(manifest), format!("{url}/"));
    assert_eq!(
        browser.emulate("Page.getAppManifest", json!({}))["errors"],
        json!([])
    );
    let cookie = &browser.emulate("Network.getCookies", json!({}))["cookies"][0];
    assert_eq!(
        [&cookie["secure"], &cookie["path"]],
        [&json!(true), &json!("/team")]
    );

    browser.click("#sections [href='/team/chat']");
    browser.write("[type=file]", large.to_str().unwrap());
    browser.click("#composer .primary");
    browser.sees(".writing", "See");
    assert_has(home.model.last().user, &["large.txt"]);
    gate.open();
    browser.click(".answer a");
    browser.sees("article", "THE-DRAFT");
    assert_eq!(browser.complaints(), [""; 0]);
}
