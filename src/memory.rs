//! Keeps a long-lived process near the size of what it really holds.

/// To be called before any thread starts. By default glibc gives threads heaps of their own, and
/// stops returning large blocks once one has been freed; under sled that triples the host's size.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "glibc's allocator is configured only through C")]
pub fn keep_small() {
    use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, mallopt};
    // SAFETY: `mallopt` takes two integers and locks the allocator itself.
    unsafe {
        mallopt(M_ARENA_MAX, 1);
        mallopt(M_MMAP_THRESHOLD, 128 << 10);
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn keep_small() {}
