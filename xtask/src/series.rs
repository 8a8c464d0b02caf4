//! The series of Ruby that Rutile is built for. Each has a library of its own.

use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Series {
    name: &'static str,
    /// The release that is installed if no other is at hand.
    pub release: &'static str,
    /// What Cargo is told, to build for it.
    pub features: &'static [&'static str],
}

impl Series {
    /// The latest comes first.
    pub const ALL: [Self; 2] = [
        Self { name: "4.0", release: "4.0.5", features: &[] },
        Self { name: "3.4", release: "3.4.8", features: &["--features", "rutile/ruby_3_4"] },
    ];

    /// The latest whose source Debian has.
    pub const IN_DEBIAN: Self = Self::ALL[1];

    /// That of a version such as `3.4` or `3.4.8`.
    pub fn of(version: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|series| version.split('.').take(2).eq(series.name.split('.')))
    }

    /// Their names, for a message.
    pub fn names() -> String {
        Self::ALL.map(|series| series.name).join(" or ")
    }

    /// Where its library is, within `lib/`.
    pub fn library(self) -> PathBuf {
        ["rutile", self.name, "rutile_native.so"].iter().collect()
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
