//! The flag that every command which reads documents has.

use crate::documents::Encoding;

#[derive(clap::Args, Clone, Copy)]
pub struct EncodingFlag {
    /// The encoding of text and HTML files that are not UTF-8, such as windows-1252 or shift_jis
    #[arg(long, value_name = "NAME", value_parser = parse)]
    pub encoding: Option<&'static Encoding>,
}

fn parse(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("no such encoding; some are windows-1252, windows-1251, iso-8859-2, shift_jis, gbk and utf-16le")
}
