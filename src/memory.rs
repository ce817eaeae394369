//! Keeps a long-lived process near the size of what it really holds.

/// To be called before any thread starts. By default glibc gives threads heaps of their own, leaves small
/// free blocks unmerged and stops returning large blocks once one has been freed; under sled that
/// triples the host's size.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "glibc's allocator is configured only through C")]
pub fn keep_small() {
    use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, M_MXFAST, mallopt};
    // SAFETY: `mallopt` takes two integers and locks the allocator itself.
    unsafe {
        mallopt(M_ARENA_MAX, 1);
        mallopt(M_MXFAST, 0);
        mallopt(M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Returns the free pages inside the heap to the system, which glibc does by itself only at its top.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "glibc's allocator is trimmed only through C")]
pub fn trim() {
    // SAFETY: `malloc_trim` takes an integer and locks the allocator itself.
    unsafe { nix::libc::malloc_trim(0) };
}

#[cfg(not(target_env = "gnu"))]
pub fn keep_small() {}

#[cfg(not(target_env = "gnu"))]
pub fn trim() {}
