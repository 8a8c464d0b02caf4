//! The requests, and the interpreter's answer to each under each edition of the application's code.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use ureq::Agent;

use super::server::{PATIENCE, Server, WORKERS};

pub struct Request {
    path: String,
    /// JSON to post.
    body: Option<String>,
    status: u64,
}

impl Request {
    fn from_json(json: &Value) -> Option<Self> {
        let (path, body) = (json["path"].as_str()?.to_owned(), json["body"].as_str().map(str::to_owned));
        Some(Self { path, body, status: json["status"].as_u64()? })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.body {
            Some(body) => write!(f, "POST {} {body}", self.path),
            None => write!(f, "GET {}", self.path),
        }
    }
}

pub struct Response {
    status: u16,
    /// The edition that the worker had loaded. Rails' error pages name none, and are the same in all.
    pub edition: usize,
    /// The status, the headers that do not vary, and the body.
    pub text: Vec<u8>,
}

pub struct Client<'a> {
    agent: Agent,
    url: &'a str,
}

impl<'a> Client<'a> {
    pub fn new(url: &'a str) -> Self {
        let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let patience = Some(PATIENCE);
        let config = config.timeout_connect(patience).timeout_recv_response(patience).timeout_recv_body(patience);
        let config = config.input_buffer_size(16 << 10).output_buffer_size(4 << 10); // made for each connection
        Self { agent: config.max_idle_connections(0).build().into(), url }
    }

    pub fn send(&self, request: &Request) -> Result<Response> {
        // One host name for every server, whatever its port, since redirects and forms repeat it.
        let (url, host) = (format!("{}{}", self.url, request.path), "localhost");
        let mut response = match &request.body {
            Some(body) => self.agent.post(url).header("host", host).content_type("application/json").send(body),
            None => self.agent.get(url).header("host", host).call(),
        }?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let (status, edition) = (response.status().as_u16(), header("x-edition").map_or(Ok(0), str::parse)?);
        let headers = ["content-type", "location", "etag"].map(|name| header(name).unwrap_or("-")).join("\n");
        let mut text = format!("{status}\n{headers}\n\n").into_bytes();
        text.extend(response.body_mut().read_to_vec()?);
        Ok(Response { status, edition, text })
    }
}

pub struct Exchange {
    pub request: Request,
    /// By edition.
    pub answers: Vec<Vec<u8>>,
}

pub struct Script(pub Vec<Exchange>);

impl Script {
    pub fn record(oracle: &Server) -> Result<Self> {
        let script = oracle.ask(0, "script")?;
        let requests = script["requests"].as_array().and_then(|all| all.iter().map(Request::from_json).collect());
        let requests: Vec<_> = requests.context("the application's requests are malformed")?;
        let mut exchanges: Vec<_> = requests.into_iter().map(|request| Exchange { request, answers: vec![] }).collect();

        let client = Client::new(&oracle.url);
        for _ in 0..script["editions"].as_u64().context("the application names no editions")? {
            for Exchange { request, answers } in &mut exchanges {
                let Response { status, text, .. } = client.send(request).with_context(|| request.to_string())?;
                ensure!(u64::from(status) == request.status, "{request} got status {status}\n{}", oracle.log()?);
                answers.push(text);
            }
            (0..WORKERS).try_for_each(|worker| oracle.ask(worker, "redefine").map(drop))?;
        }
        let telling = exchanges.iter().filter(|exchange| exchange.answers.windows(2).all(|two| two[0] != two[1]));
        ensure!(telling.count() * 2 > exchanges.len(), "most answers would not show a missed redefinition");
        Ok(Self(exchanges))
    }
}
