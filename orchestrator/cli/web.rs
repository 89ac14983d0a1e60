//! `web`: a link that signs a browser in, and its QR code.

use anyhow::Result;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::Exit;
use super::out::Out;
use crate::clock;
use crate::team::Team;
use crate::web::Invitation;

pub fn run(team: &Team, out: Out) -> Result<Exit> {
    let invitation = Invitation::issue(team)?;
    // Most terminals are dark, so the blocks stand for the code's light parts.
    let code = QrCode::with_error_correction_level(&invitation.url, EcLevel::L)?
        .render()
        .dark_color(Dense1x2::Light)
        .light_color(Dense1x2::Dark)
        .build();
    let until = clock::shown(invitation.expires_at, team.settings.timezone);
    let mut text = format!(
        "{code}\n\n{}\n\nOpen this link, or scan it. It signs one browser in, until {until}.",
        invitation.url
    );
    if invitation.is_for_this_machine_only() {
        text += "\nIt leads to this machine only. For a phone, set `listen` to your VPN's \
                 address, or `url` to your proxy's, under [web] in orchestrator.toml.";
    }
    out.report(&invitation, |_| text)?;
    Ok(Exit::Success)
}
