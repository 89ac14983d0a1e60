//! What the model and the owner are told when the disk is down to the space that is kept back.

use camino::Utf8Path;

use super::Error;
use crate::config::Size;
use crate::mailbox::alert;
use crate::sandbox::Reserve;
use crate::team::Team;

const LOW_DISK: &str = "low disk";

/// Refuses a file that would eat the space that is kept back. One that doesn't grow may always be
/// written.
pub fn check_room(team: &Team, path: &Utf8Path, content: &[u8]) -> Result<(), Error> {
    let size = content.len() as u64;
    if path.metadata().is_ok_and(|old| old.len() >= size) {
        return Ok(());
    }
    match Reserve::of(team).disk_of(path) {
        Some(disk) if !disk.has_room_for(size) => Err(format!(
            "Not written: that would go over the disk quota, by which {} must stay free. Delete \
             what you no longer need.",
            Size(disk.kept)
        )
        .into()),
        _ => Ok(()),
    }
}

/// What to add to a command's outcome while the home's disk is low. It may be why the command
/// failed, although it was not ended.
pub fn note_for_model(team: &Team) -> Option<String> {
    let shortage = Reserve::of(team).shortage()?;
    Some(format!(
        "[{shortage}. Under this disk quota a command can write very little. Delete what you no \
         longer need, in a command of its own.]"
    ))
}

/// Tells the owner that the home's disk is low, once until it has had room again. A notice that
/// can't be written holds up no work, and is tried again the next time.
pub fn tell_owner_if_disk_is_low(team: &Team) {
    let reserve = Reserve::of(team);
    let told = if let Some(problem) = reserve.problem() {
        alert::once(&team.home, LOW_DISK, None, &format!("{problem}.")).map(drop)
    } else if has_room_to_spare(&reserve) {
        alert::clear(&team.home, LOW_DISK)
    } else {
        Ok(())
    };
    if let Err(error) = told {
        tracing::warn!("can't tell the owner how full the disk is: {error:#}");
    }
}

/// The margin keeps a disk that hovers at the line from bringing a notice each time it crosses.
fn has_room_to_spare(reserve: &Reserve) -> bool {
    reserve.home_disk().is_some_and(|disk| {
        let enough = disk.kept.saturating_add(disk.kept / 2);
        disk.free().is_some_and(|free| free.bytes() >= enough)
    })
}
