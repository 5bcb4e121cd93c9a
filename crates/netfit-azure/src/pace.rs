//! How long to wait.

use std::time::Duration;

use http::HeaderMap;

/// With fewer requests left than this, each is followed by a pause, which leaves the rest to other clients.
const RESERVE: u32 = 10;
/// For each request that the reserve lacks. ARM refills a bucket with at least ten a second.
const PAUSE: Duration = Duration::from_millis(200);
/// The longest window of any of ARM's quotas.
const LONGEST_HOLD: Duration = Duration::from_secs(3600);

/// Doubles up to a limit. The jitter keeps clients that failed together from coming back together.
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn between(shortest: Duration, longest: Duration) -> Backoff {
        Backoff { next: shortest, longest }
    }

    pub fn next(&mut self) -> Duration {
        let wait = self.next.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.next = self.longest.min(self.next * 2);
        wait
    }
}

/// ARM gives it in seconds.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_HOLD))
}

/// The pause that the emptiest quota calls for. A value is `249`, or a list of `POLICY;249`.
pub(crate) fn quota_pause(headers: &HeaderMap) -> Duration {
    let quotas = headers.iter().filter(|(name, _)| name.as_str().starts_with("x-ms-ratelimit-remaining-"));
    let figures =
        quotas.filter_map(|(_, value)| value.to_str().ok()).flat_map(|value| value.split([',', ';']));
    let remaining = figures.filter_map(|figure| figure.trim().parse::<u32>().ok()).min();
    PAUSE * remaining.map_or(0, |remaining| RESERVE.saturating_sub(remaining))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_emptiest_quota_sets_the_pause() {
        let mut headers = HeaderMap::new();
        headers.insert("x-ms-ratelimit-remaining-subscription-reads", 249.into());
        assert_eq!(quota_pause(&headers), Duration::ZERO);
        headers.insert(
            "x-ms-ratelimit-remaining-resource",
            "Network/Get3Min;5,Network/Get30Min;80".parse().unwrap(),
        );
        assert_eq!(quota_pause(&headers), PAUSE * 5);
    }
}
