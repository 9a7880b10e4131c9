//! Runs the server on standard input and output, around the faults of tower-lsp 0.20: it hangs on
//! `exit` and at the end of input, rejects `shutdown` with null params, and dies of a panic.

use std::io;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::io::{AsyncRead, ReadBuf, Stdin};
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_service::Service;

use super::requests;

/// With the default of 4, a few slow requests would hold up hints.
const CONCURRENT_REQUESTS: usize = 64;

/// Time for replies already under way to be written.
const AFTER_EXIT: Duration = Duration::from_millis(50);
const AFTER_END_OF_INPUT: Duration = Duration::from_secs(1);

static SHUT_DOWN: AtomicBool = AtomicBool::new(false);

/// Serves one client, and ends the process when the client is done.
pub fn serve_stdio() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    runtime.block_on(async {
        let (service, socket) = requests::service();
        let server = tower_lsp::Server::new(Input(tokio::io::stdin()), tokio::io::stdout(), socket);
        server
            .concurrency_level(CONCURRENT_REQUESTS)
            .serve(Guard(service))
            .await;
    });
    exit()
}

/// Waits for no worker. A recorder notices that its parent is gone, and finishes by itself.
fn exit() -> ! {
    std::process::exit(i32::from(!SHUT_DOWN.load(Ordering::Relaxed)))
}

fn exit_after(grace: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(grace);
        exit()
    });
}

struct Input(Stdin);

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let result = ready!(Pin::new(&mut self.0).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            exit_after(AFTER_END_OF_INPUT);
        }
        Poll::Ready(result)
    }
}

struct Guard<S>(S);

impl<S> Service<Request> for Guard<S>
where
    S: Service<Request, Response = Option<Response>>,
    S::Future: Send + 'static,
    S::Error: Send + 'static,
{
    type Response = Option<Response>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Option<Response>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (method, id, params) = request.into_parts();
        let params = match &*method {
            "exit" => {
                exit_after(AFTER_EXIT);
                return async { Ok(None) }.boxed();
            }
            "shutdown" => {
                SHUT_DOWN.store(true, Ordering::Relaxed);
                None
            }
            _ => Some(
                params
                    .filter(|params| !params.is_null())
                    .unwrap_or(serde_json::json!({})),
            ),
        };
        let mut request = Request::build(method);
        if let Some(id) = id.clone() {
            request = request.id(id);
        }
        if let Some(params) = params {
            request = request.params(params);
        }
        let handled = AssertUnwindSafe(self.0.call(request.finish())).catch_unwind();
        let failed = |_| Ok(id.map(|id| Response::from_error(id, Error::internal_error())));
        handled.map(|result| result.unwrap_or_else(failed)).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Panics;

    impl Service<Request> for Panics {
        type Response = Option<Response>;
        type Error = ();
        type Future = BoxFuture<'static, Result<Option<Response>, ()>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), ()>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, _: Request) -> Self::Future {
            async { panic!("a handler's bug") }.boxed()
        }
    }

    #[test]
    fn a_panic_in_a_handler_is_an_error_reply() {
        let reply = Guard(Panics)
            .call(Request::build("any").id(7).finish())
            .now_or_never();
        assert_eq!(
            reply,
            Some(Ok(Some(Response::from_error(
                7.into(),
                Error::internal_error()
            ))))
        );
    }
}
