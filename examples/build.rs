//! Compiles the catalog's gRPC contract. protox stands in for `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=catalog/stock.proto");
    Ok(tonic_prost_build::compile_fds(protox::compile(["stock.proto"], ["catalog"])?)?)
}
