//! A stand-in for Azure Resource Manager, with one security group and one route table.
//!
//! It follows Microsoft's documentation, and shares no code with netfit. Its clock is tokio's, which a test may pause.

mod editor;
mod resource;
mod validation;

use std::time::Duration;

use http::{Method, Request, Response};
use serde_json::{Value, json};
use tokio::time::Instant;

pub use resource::Resource;

pub const GROUP: &str =
    "/subscriptions/s/resourceGroups/shop/providers/Microsoft.Network/networkSecurityGroups/nodes";
pub const TABLE: &str = "/subscriptions/s/resourceGroups/shop/providers/Microsoft.Network/routeTables/pods";
pub const TOKEN: &str = "correct-horse-battery";

pub struct Azure {
    pub group: Resource,
    pub table: Resource,
    pub ignores_etags: bool,
    /// Out of a hundred requests, how many go wrong, and before how many somebody else edits.
    pub trouble: u8,
    pub operation_time: Duration,
    /// Where answers send a client to poll, if not back here.
    pub polling_host: Option<&'static str>,
    /// A write whose body has this in it is denied.
    pub policy_denies: Option<&'static str>,
    pub read_quota: Bucket,
    pub write_quota: Bucket,
    /// The method and the path of each request, with the status of its answer if it got one.
    pub log: Vec<(Method, String, Option<u16>)>,
    /// How many requests came before the end of a `Retry-After`.
    pub impatient: usize,
    random: fastrand::Rng,
    held_until: Instant,
    /// When each ends, and whether it then has succeeded.
    operations: Vec<(Instant, bool)>,
    /// A write whose sender has given up on it, and that arrives all the same.
    late: Option<(Instant, Request<String>)>,
}

pub struct Bucket {
    tokens: f64,
    size: f64,
    per_second: f64,
    filled: Instant,
}

impl Bucket {
    pub fn new(size: f64, per_second: f64) -> Bucket {
        Bucket { tokens: size, size, per_second, filled: Instant::now() }
    }

    /// What is left, or else the seconds until there is a token.
    fn take(&mut self) -> Result<u64, u64> {
        self.tokens = self.size.min(self.tokens + self.filled.elapsed().as_secs_f64() * self.per_second);
        self.filled = Instant::now();
        if self.tokens < 1.0 {
            return Err(((1.0 - self.tokens) / self.per_second).ceil() as u64);
        }
        self.tokens -= 1.0;
        Ok(self.tokens as u64)
    }

    /// As another client of the same identity may.
    pub fn empty(&mut self) {
        (self.tokens, self.filled) = (0.0, Instant::now());
    }
}

/// A status, one of ARM's codes, and a message.
type Refusal = (u16, &'static str, String);

fn answer(status: u16, body: &Value) -> Response<String> {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    Response::builder()
        .status(status)
        .header("content-type", "application/json")
        .body(body)
        .expect("a status")
}

fn error((status, code, message): Refusal) -> Response<String> {
    answer(status, &json!({"error": {"code": code, "message": message, "details": []}}))
}

fn header<'a>(request: &'a Request<String>, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

impl Azure {
    /// Each resource has a foreign entry, and fields that no client knows.
    pub fn new(seed: u64) -> Azure {
        let office = json!({"name": "office", "properties": {
            "priority": 200, "direction": "Inbound", "access": "Allow", "protocol": "Tcp", "sourcePortRange": "*",
            "sourceAddressPrefixes": ["198.51.100.0/28", "198.51.100.64/28"], "destinationAddressPrefix": "*",
            "destinationPortRange": "22", "futureField": {"kept": true},
        }});
        let firewall = json!({"name": "firewall", "properties": {
            "addressPrefix": "0.0.0.0/0", "nextHopType": "VirtualAppliance", "nextHopIpAddress": "10.0.0.4",
            "futureField": {"kept": true},
        }});
        Azure {
            group: Resource::new(GROUP, "securityRules", office),
            table: Resource::new(TABLE, "routes", firewall),
            ignores_etags: false,
            trouble: 0,
            operation_time: Duration::from_secs(3),
            polling_host: None,
            policy_denies: None,
            read_quota: Bucket::new(250.0, 25.0),
            write_quota: Bucket::new(200.0, 10.0),
            log: Vec::new(),
            impatient: 0,
            random: fastrand::Rng::with_seed(seed),
            held_until: Instant::now(),
            operations: Vec::new(),
            late: None,
        }
    }

    pub fn writes(&self) -> usize {
        self.log.iter().filter(|(method, ..)| method != Method::GET).count()
    }

    /// `None` drops the connection.
    pub fn handle(&mut self, request: Request<String>) -> Option<Response<String>> {
        if let Some((_, late)) = self.late.take_if(|(due, _)| *due <= Instant::now()) {
            self.route(&late, true).ok();
        }
        if self.random.u8(..100) < self.trouble {
            editor::edit(&mut self.random, &mut self.group, &mut self.table);
        }
        self.impatient += usize::from(Instant::now() < self.held_until);
        let (left, quota) = match *request.method() {
            Method::GET => (self.read_quota.take(), "x-ms-ratelimit-remaining-subscription-reads"),
            _ => (self.write_quota.take(), "x-ms-ratelimit-remaining-subscription-writes"),
        };
        let response = match left {
            Err(seconds) => Some(self.throttle(seconds)),
            Ok(left) => self.answer_or_fail(&request).map(|mut response| {
                response.headers_mut().insert(quota, left.into());
                response
            }),
        };
        let status = response.as_ref().map(|response| response.status().as_u16());
        self.log.push((request.method().clone(), request.uri().path().into(), status));
        response
    }

    fn throttle(&mut self, seconds: u64) -> Response<String> {
        self.held_until = Instant::now() + Duration::from_secs(seconds);
        let mut response = error((429, "TooManyRequests", "The request is being throttled.".into()));
        response.headers_mut().insert("retry-after", seconds.into());
        response
    }

    fn answer_or_fail(&mut self, request: &Request<String>) -> Option<Response<String>> {
        let outage = || error((503, "ServiceUnavailable", "Try again later.".into()));
        let mishap = (self.random.u8(..100) < self.trouble).then(|| self.random.u8(..7));
        match mishap {
            Some(0) => Some(self.throttle(1)),
            Some(1) => Some(outage()),
            Some(2) => None,
            Some(3) => {
                self.late = Some((Instant::now() + self.operation_time * 2, request.clone()));
                None
            }
            _ => {
                let response = self.route(request, mishap != Some(4)).unwrap_or_else(error);
                match mishap {
                    Some(5) => Some(outage()),
                    Some(6) => None,
                    _ => Some(response),
                }
            }
        }
    }

    fn route(&mut self, request: &Request<String>, succeeds: bool) -> Result<Response<String>, Refusal> {
        let bearer = header(request, "authorization").unwrap_or_default();
        if bearer != format!("Bearer {TOKEN}") {
            return Err((401, "InvalidAuthenticationToken", format!("The header '{bearer}' is invalid.")));
        }
        if !request.uri().query().is_some_and(|query| query.contains("api-version=")) {
            return Err((400, "MissingApiVersionParameter", "The api-version is required.".into()));
        }
        let path = request.uri().path();
        if let Some(operation) = path.strip_prefix("/operations/").and_then(|id| id.parse::<usize>().ok()) {
            return Ok(answer(
                200,
                &match self.operations[operation] {
                    (ends, _) if Instant::now() < ends => json!({"status": "InProgress"}),
                    (_, true) => json!({"status": "Succeeded"}),
                    (_, false) => {
                        json!({"status": "Failed", "error": {"code": "InternalServerError", "message": "An error occurred."}})
                    }
                },
            ));
        }
        let missing = || (404, "ResourceNotFound", format!("The Resource '{path}' was not found."));
        let mut resources = [&mut self.group, &mut self.table].into_iter();
        let (child, resource) =
            resources.find_map(|resource| Some((resource.child_at(path)?, resource))).ok_or_else(missing)?;
        if request.method() == Method::GET {
            return Ok(answer(200, &resource.shown(child).ok_or_else(missing)?));
        }

        if header(request, "if-match").is_some_and(|etag| etag != resource.etag()) && !self.ignores_etags {
            return Err((412, "PreconditionFailed", "The ETag does not match.".into()));
        }
        if resource.is_busy() {
            return Err((409, "AnotherOperationInProgress", "Another operation is in progress.".into()));
        }
        if self.policy_denies.is_some_and(|words| request.body().contains(words)) {
            return Err((403, "RequestDisallowedByPolicy", "The resource was disallowed by policy.".into()));
        }
        let body = serde_json::from_str(request.body()).ok().filter(|_| request.method() == Method::PUT);
        let (existed, ends) = (resource.shown(child).is_some(), Instant::now() + self.operation_time);
        if body.is_none() && !existed {
            return Ok(answer(204, &Value::Null));
        }
        let succeeds = succeeds || body.is_none();
        resource.write(child, body, ends, succeeds)?;
        let mut response = match resource.shown(child) {
            Some(shown) => answer(if existed { 200 } else { 201 }, &shown),
            None => answer(202, &Value::Null),
        };
        let host = self.polling_host.or(header(request, "host")).or(request.uri().host()).unwrap_or_default();
        let url = format!("http://{host}/operations/{}?api-version=1", self.operations.len());
        response.headers_mut().insert("azure-asyncoperation", url.parse().expect("a URL"));
        self.operations.push((ends, succeeds));
        Ok(response)
    }
}
