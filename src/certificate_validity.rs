//! When a TLS certificate chain is valid, and what that means at a given time.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Context;
use serde::Serialize;
use tokio_rustls::rustls::pki_types::CertificateDer;
use x509_parser::{parse_x509_certificate, time::ASN1Time};

/// How long before its end a certificate is warned of. `packaging/alerts.yml` has the same number.
const WARNING_DAYS: u64 = 14;
const DAY_S: u64 = 24 * 3600;

/// The first and the last second, in Unix time, at which every certificate of a chain is valid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Validity {
    pub from_s: u64,
    pub until_s: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Standing {
    NotYetValid,
    Valid,
    ExpiresSoon,
    Expired,
}

impl Standing {
    /// Whether clients take the certificate.
    pub fn is_usable(self) -> bool {
        matches!(self, Self::Valid | Self::ExpiresSoon)
    }
}

impl Validity {
    /// `None` for an empty chain. The server's own certificate comes first. A root after it does not
    /// count, since a client goes by its own copy.
    pub fn of_chain(chain: &[CertificateDer<'_>]) -> anyhow::Result<Option<Self>> {
        let mut spans = Vec::new();
        for (index, der) in chain.iter().enumerate() {
            let (_, certificate) = parse_x509_certificate(der)
                .with_context(|| format!("certificate {} of the chain is not valid X.509", index + 1))?;
            let is_root = index > 0 && certificate.subject() == certificate.issuer();
            if !is_root {
                let dates = certificate.validity();
                spans.push(Self { from_s: unix_time(dates.not_before), until_s: unix_time(dates.not_after) });
            }
        }
        Ok(spans.into_iter().reduce(Self::overlap))
    }

    fn overlap(self, other: Self) -> Self {
        Self { from_s: self.from_s.max(other.from_s), until_s: self.until_s.min(other.until_s) }
    }

    pub fn standing(self, now_s: u64) -> Standing {
        if now_s > self.until_s {
            Standing::Expired
        } else if now_s < self.from_s {
            Standing::NotYetValid
        } else if self.until_s - now_s < WARNING_DAYS * DAY_S {
            Standing::ExpiresSoon
        } else {
            Standing::Valid
        }
    }

    /// Why clients refuse the chain at this time, if they do.
    pub fn fault(self, now_s: u64) -> Option<String> {
        let standing = self.standing(now_s);
        (!standing.is_usable()).then(|| self.describe(standing))
    }

    /// A standing in words, with its date.
    pub fn describe(self, standing: Standing) -> String {
        let [from, until] = [self.from_s, self.until_s]
            .map(|at_s| humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(at_s)));
        match standing {
            Standing::NotYetValid => format!("the TLS certificate chain is not valid before {from}"),
            Standing::Valid => format!("the TLS certificate chain is valid until {until}"),
            Standing::ExpiresSoon => {
                format!("the TLS certificate chain expires within {WARNING_DAYS} days, at {until}")
            }
            Standing::Expired => format!("the TLS certificate chain expired at {until}"),
        }
    }
}

/// A date before 1970 is as far past as any.
fn unix_time(time: ASN1Time) -> u64 {
    u64::try_from(time.timestamp()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, DnType, Issuer, KeyPair, date_time_ymd};

    use super::*;

    const START_OF_2020: u64 = 1_577_836_800;
    const START_OF_2030: u64 = 1_893_456_000;

    fn params(name: &str, from_year: i32, until_year: i32) -> CertificateParams {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        (params.not_before, params.not_after) = (date_time_ymd(from_year, 1, 1), date_time_ymd(until_year, 1, 1));
        params
    }

    fn issued(subject: &CertificateParams, issuer: &CertificateParams) -> CertificateDer<'static> {
        let key = KeyPair::generate().unwrap();
        subject.signed_by(&key, &Issuer::from_params(issuer, &key)).unwrap().into()
    }

    #[test]
    fn a_chain_is_valid_while_all_but_its_root_are() {
        let (root, intermediate) = (params("root", 2000, 2010), params("intermediate", 2015, 2030));
        let leaf = params("leaf", 2020, 2040);
        let chain = [issued(&leaf, &intermediate), issued(&intermediate, &root), issued(&root, &root)];
        let expected = Validity { from_s: START_OF_2020, until_s: START_OF_2030 };
        assert_eq!(Validity::of_chain(&chain).unwrap(), Some(expected));

        let own = params("own", 1960, 2030);
        let expected = Validity { from_s: 0, until_s: START_OF_2030 };
        assert_eq!(Validity::of_chain(&[issued(&own, &own)]).unwrap(), Some(expected));
        assert_eq!(Validity::of_chain(&[]).unwrap(), None);
        let error = Validity::of_chain(&[issued(&own, &own), vec![1, 2, 3].into()]).unwrap_err();
        assert_eq!(error.to_string(), "certificate 2 of the chain is not valid X.509");
    }

    #[test]
    fn both_ends_are_valid_and_the_warning_comes_a_fortnight_ahead() {
        let validity = Validity { from_s: START_OF_2020, until_s: START_OF_2030 };
        for (now_s, standing) in [
            (START_OF_2020 - 1, Standing::NotYetValid),
            (START_OF_2020, Standing::Valid),
            (START_OF_2030 - 14 * DAY_S, Standing::Valid),
            (START_OF_2030 - 14 * DAY_S + 1, Standing::ExpiresSoon),
            (START_OF_2030, Standing::ExpiresSoon),
            (START_OF_2030 + 1, Standing::Expired),
        ] {
            assert_eq!(validity.standing(now_s), standing, "at {now_s}");
        }
        assert_eq!(validity.describe(Standing::Expired), "the TLS certificate chain expired at 2030-01-01T00:00:00Z");
    }
}
