//! Which addresses an agent may reach. These are pure functions.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::Url;

use crate::config::Host;
use crate::http;

/// Whether an agent may connect to `address`, which the URL's `host` resolves to.
pub fn is_allowed(host: &str, address: SocketAddr, grants: &[Host]) -> bool {
    is_public(address.ip()) || grants.iter().any(|grant| grant.covers(host, address))
}

/// Whether `url` has the origin of `base`, and a path that no server could take to lead above it.
pub fn is_below(url: &Url, base: &Url) -> bool {
    let path = format!("{}/", url.path());
    let decoded = path
        .to_lowercase()
        .replace("%2e", ".")
        .replace("%2f", "/")
        .replace("%5c", "/")
        .replace(';', "/");
    url.origin() == base.origin()
        && url.username() == base.username()
        && path.starts_with(base.path())
        && !decoded.contains("/../")
}

/// Whether a URL's path and query are too plain to hold another address, or to have a server build
/// one.
pub fn is_plain(url: &Url) -> bool {
    let sent = format!("{}{}", url.path(), url.query().unwrap_or_default());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/_-=&+,".contains(c);
    sent.replace("%20", "+").chars().all(is_plain)
}

/// Whether it is in the range that some proxies give out for every name, to catch the connection.
pub fn is_stand_in(address: IpAddr) -> bool {
    matches!(address.to_canonical(), IpAddr::V4(v4) if matches!(v4.octets(), [198, 18 | 19, ..]))
}

/// Whether a name could be one of the internet's, going by its ending.
pub fn is_public_name(host: &str) -> bool {
    let private = [
        "lan",
        "local",
        "localhost",
        "localdomain",
        "internal",
        "intranet",
        "home",
        "corp",
        "private",
        "arpa",
    ];
    let ending = host.trim_end_matches('.').rsplit_once('.');
    ending.is_some_and(|(_, last)| !private.contains(&last))
}

/// Whether a URL leads beyond the owner's own machines and networks, going by its host alone.
pub fn is_on_the_internet(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else {
        return false;
    };
    let host = url.host_str().unwrap_or_default();
    if let Some(address) = http::ip_of(host) {
        return is_public(address);
    }
    // These are the names within a tailnet and within a Kubernetes cluster.
    is_public_name(host) && !host.ends_with(".ts.net") && !host.ends_with(".svc")
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    match address.octets() {
        // "This network", and multicast and reserved addresses.
        [0 | 224.., ..] => false,
        // The carriers' shared range, which Tailscale uses too.
        [100, 64..128, ..] => false,
        // The ranges for protocols and for benchmarks.
        [192, 0, 0, _] | [198, 18 | 19, ..] => false,
        _ => {
            !(address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || address.is_documentation())
        }
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let carries_public =
        |high: u16, low: u16| is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            carries_public(high, low)
        }
        // Teredo and other protocols, and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x3fff).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(host: &str, address: &str, grant: Option<&str>) -> bool {
        let grants: Vec<_> = grant
            .into_iter()
            .map(|grant| Host::try_from(grant.to_owned()).unwrap())
            .collect();
        is_allowed(host, SocketAddr::new(address.parse().unwrap(), 80), &grants)
    }

    #[test]
    fn only_public_addresses_need_no_grant() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 127.9.9.9 \
                       169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 192.168.1.1 198.18.0.1 \
                       224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 fd00::1 \
                       fe80::1 fec0::1 ff02::1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101:: \
                       2001::1";
        let public = "9.9.9.9 100.63.0.1 100.128.0.1 172.15.0.1 172.32.0.1 223.1.1.1 \
                      ::ffff:9.9.9.9 64:ff9b::9.9.9.9 2620:fe::9";
        for address in private.split_whitespace() {
            assert!(!allowed("a.example", address, None), "{address}");
        }
        for address in public.split_whitespace() {
            assert!(allowed("a.example", address, None), "{address}");
        }
    }

    #[test]
    fn a_grant_covers_its_name_or_its_address_on_its_port() {
        for grant in [
            "nas.lan",
            " NAS.lan:80 ",
            "http://nas.lan/",
            "10.0.0.5",
            "10.0.0.5:80",
        ] {
            assert!(allowed("nas.lan", "10.0.0.5", Some(grant)), "{grant}");
        }
        for grant in [
            "nas.lan:81",
            "https://nas.lan",
            "lan",
            "other.nas.lan",
            "10.0.0.6",
        ] {
            assert!(!allowed("nas.lan", "10.0.0.5", Some(grant)), "{grant}");
        }
        assert!(
            allowed("nas.lan", "fd00::5", Some("FD00:0::5"))
                && allowed("[fd00::5]", "fd00::5", Some("[fd00::5]:80"))
        );
    }

    #[test]
    fn a_services_requests_stay_below_its_url() {
        let below = |url: &str| {
            is_below(
                &url.parse().unwrap(),
                &"http://ha.lan:8123/api/".parse().unwrap(),
            )
        };
        assert!(below("http://ha.lan:8123/api") && below("http://HA.lan:8123/api/states?x=/../"));
        for path in [
            "/",
            "/apis",
            "/api/../admin",
            "/api/..%2fadmin",
            "/api/..;/admin",
            "@other.lan/api/",
        ] {
            assert!(!below(&format!("http://ha.lan:8123{path}")), "{path}");
        }
        assert!(!below("https://ha.lan:8123/api/") && !below("http://ha.lan:8124/api/"));
    }
}
