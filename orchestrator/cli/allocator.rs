//! Keeping the memory of a process that runs for months from creeping up.

/// glibc gives threads up to eight heaps for each core, and keeps the peak of each. Runs come and go
/// on threads of their own, so `serve` would end up holding all of them.
#[cfg(target_env = "gnu")]
pub fn share_heaps_between_threads() {
    const HEAPS: libc::c_int = 2;
    // SAFETY: this only sets one of the allocator's numbers.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, HEAPS) };
    // By default glibc also keeps large blocks once it has freed one, such as a photo's.
    const LARGEST_KEPT: libc::c_int = 128 << 10;
    // SAFETY: likewise.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_KEPT) };
}

#[cfg(not(target_env = "gnu"))]
pub fn share_heaps_between_threads() {}
