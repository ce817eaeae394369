//! The syntax of RTF.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Open,
    Close,
    /// A control word with its number, or a control symbol.
    Control(&'a str, Option<i32>),
    /// Of text, in the code page of its font.
    Byte(u8),
}

pub struct Tokens<'a>(pub &'a [u8]);

impl<'a> Tokens<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count.min(self.0.len()));
        self.0 = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(usize, u8) -> bool) -> &'a str {
        let count = self.0.iter().enumerate().take_while(|(index, byte)| wanted(*index, **byte)).count();
        str::from_utf8(self.take(count)).unwrap_or_default()
    }

    fn after_backslash(&mut self) -> Option<Token<'a>> {
        let word = self.take_while(|_, byte| byte.is_ascii_alphabetic());
        if word.is_empty() {
            return Some(match self.take(1) {
                [] => return None,
                b"'" => {
                    Token::Byte(hex::decode(self.take(2)).ok().and_then(|byte| byte.first().copied()).unwrap_or(b' '))
                }
                [literal @ (b'\\' | b'{' | b'}')] => Token::Byte(*literal),
                b"\n" | b"\r" => Token::Control("par", None),
                symbol => Token::Control(str::from_utf8(symbol).unwrap_or_default(), None),
            });
        }
        let signed = matches!(self.0, [b'-', b'0'..=b'9', ..]);
        let number = self.take_while(|index, byte| byte.is_ascii_digit() || signed && index == 0).parse().ok();
        self.take_while(|index, byte| index == 0 && byte == b' ');
        if word == "bin" {
            self.take(number.and_then(|bytes: i32| bytes.try_into().ok()).unwrap_or(0));
        }
        Some(Token::Control(word, number))
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.take_while(|_, byte| byte == b'\r' || byte == b'\n');
        match self.take(1).first()? {
            b'{' => Some(Token::Open),
            b'}' => Some(Token::Close),
            b'\\' => self.after_backslash(),
            byte => Some(Token::Byte(*byte)),
        }
    }
}
