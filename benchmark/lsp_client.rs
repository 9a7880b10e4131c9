//! The least of an editor: one request at a time to `fieldheat lsp`.

use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, bail};
use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Bench;
use crate::measure::isolated;

pub(crate) struct Client {
    server: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    last_id: i32,
    _home: TempDir,
}

pub(crate) fn uri(path: &Path) -> String {
    url::Url::from_file_path(path)
        .expect("an absolute path")
        .into()
}

impl Client {
    pub(crate) fn start(bench: &Bench, workspace: &Path) -> anyhow::Result<Client> {
        let home = tempfile::tempdir_in(&bench.folder)?;
        let mut command = isolated(&bench.fieldheat, home.path());
        let mut server = command
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut client = Client {
            requests: server.stdin.take().expect("piped"),
            replies: BufReader::new(server.stdout.take().expect("piped")),
            server,
            last_id: 0,
            _home: home,
        };
        let options = json!({"autoLoad": false, "richClient": true, "threshold": 0});
        client.request("initialize", json!({"rootUri": uri(workspace), "capabilities": {}, "initializationOptions": options}))?;
        client.notify("initialized", json!({}))?;
        Ok(client)
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) -> anyhow::Result<()> {
        Ok(
            Message::from(Notification::new(method.to_owned(), params))
                .write(&mut self.requests)?,
        )
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.last_id += 1;
        Message::from(Request::new(self.last_id.into(), method.to_owned(), params))
            .write(&mut self.requests)?;
        loop {
            match Message::read(&mut self.replies)?.context("the server ended")? {
                Message::Response(Response {
                    error: Some(error), ..
                }) => bail!("{method}: {}", error.message),
                Message::Response(response) => return Ok(response.result.unwrap_or_default()),
                Message::Request(request) => {
                    Message::from(Response::new_ok(request.id, ())).write(&mut self.requests)?
                }
                Message::Notification(_) => {}
            }
        }
    }

    pub(crate) fn resident_megabytes(&self) -> anyhow::Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.server.id()))?;
        let figure = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        Ok(figure.context("no VmRSS")?.trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
