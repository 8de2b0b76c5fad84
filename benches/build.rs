//! Compiles the gRPC contract, which is that of the tests.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../tests/stacks/echo.proto");
    Ok(tonic_prost_build::compile_fds(protox::compile(["echo.proto"], ["../tests/stacks"])?)?)
}
