use crate::Result;
use crate::contract::*;

/// An extension. Implement `init`, and the hooks that it declares.
///
/// The broker runs a pool of instances, each with its own value of this type and
/// one call at a time. Any call may reach any instance, so keep what they share in
/// [`host`](crate::host)'s key-value spaces.
pub trait Extension: Sized + 'static {
    /// Checks the configuration and declares the hooks. An error refuses the start.
    fn init(request: InitRequest) -> Result<(Self, InitResponse)>;

    /// Decides who may connect. An error refuses as "server unavailable".
    fn authenticate(&mut self, _request: AuthenticateRequest) -> Result<AuthenticateResponse> {
        missing("authenticate")
    }

    /// Decides who may publish and subscribe to what. An error refuses.
    fn authorize(&mut self, _request: AuthorizeRequest) -> Result<AuthorizeResponse> {
        missing("authorize")
    }

    /// Decides the fate of a message on the `intercept_filters`, before it is
    /// stored. An error rejects its whole batch.
    fn intercept(&mut self, _message: &Message) -> Result<Interception> {
        missing("intercept")
    }

    /// Takes stored messages and client events. An error retries them all.
    fn deliver(&mut self, _request: DeliverRequest) -> Result<DeliverResponse> {
        missing("deliver")
    }

    /// Does periodic work, every `tick_interval_ms`, and reports health.
    fn tick(&mut self, _request: TickRequest) -> Result<TickResponse> {
        missing("tick")
    }

    /// Answers an operator, with one of the declared `commands`.
    fn command(&mut self, _request: CommandRequest) -> Result<CommandResponse> {
        missing("command")
    }

    /// Is the last call to this instance. It needs no declaration.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

fn missing<T>(hook: &str) -> Result<T> {
    Err(format!("the extension declares a hook, but has no fn {hook}").into())
}

/// Makes an [`Extension`] the one that this module offers to the broker.
#[macro_export]
macro_rules! export {
    ($extension:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            thread_local!(static INSTANCE: ::std::cell::RefCell<$crate::abi::Instance<$extension>> = Default::default());

            #[unsafe(no_mangle)]
            extern "C" fn weir_abi_1_protobuf() {}

            #[unsafe(no_mangle)]
            extern "C" fn handle(op: u32, length: usize) -> u32 {
                INSTANCE.with_borrow_mut(|instance| instance.handle(op, length))
            }
        };

        // Elsewhere only tests call it, and the compiler would report it unused.
        #[cfg(not(target_family = "wasm"))]
        const _: fn($crate::InitRequest) -> $crate::Result<($extension, $crate::InitResponse)> =
            <$extension as $crate::Extension>::init;
    };
}
