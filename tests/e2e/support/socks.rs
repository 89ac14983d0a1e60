//! A SOCKS5 proxy that leads nowhere but to loopback.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

/// Whatever host is asked for, port 80 leads to `target`, and any other to that port on loopback.
/// Returns the proxy's own address.
pub fn socks_proxy_to(target: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let target = target.trim_start_matches("http://").to_owned();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let target = target.clone();
            thread::spawn(move || relay(client, &target));
        }
    });
    format!("socks5h://{address}")
}

fn relay(mut client: TcpStream, target: &str) -> io::Result<u64> {
    // The greeting and the request each come in one piece, and the request ends in the port.
    let mut piece = [0; 512];
    let mut length = 0;
    for consent in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
        length = client.read(&mut piece)?;
        client.write_all(consent)?;
    }
    let port = piece[..length]
        .last_chunk()
        .copied()
        .map(u16::from_be_bytes);
    let server = match port {
        Some(80) | None => TcpStream::connect(target)?,
        Some(port) => TcpStream::connect(("127.0.0.1", port))?,
    };
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut &server, &mut &client));
        io::copy(&mut &client, &mut &server)
    })
}
