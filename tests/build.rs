//! Compiles the tests' gRPC contract.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=stacks/echo.proto");
    Ok(tonic_prost_build::compile_fds(protox::compile(["echo.proto"], ["stacks"])?)?)
}
