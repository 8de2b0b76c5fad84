//! Compiles the benchmarks' gRPC contract.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=common/ping.proto");
    Ok(tonic_prost_build::compile_fds(protox::compile(["ping.proto"], ["common"])?)?)
}
