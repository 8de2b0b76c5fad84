//! Whole stacks: in process on paused time, and over real sockets on axum, tonic, hyper and reqwest.

mod bodies;
mod caching;
mod child;
mod client;
mod degradation;
mod functions;
mod grpc;
mod health;
mod hosts;
mod kills;
mod ledger;
mod odd_traffic;
mod overload;
mod queued_client;
mod quotas;
mod redis_limits;
mod redis_queue;
mod redis_stream;
mod reqwest_wrapper;
mod rules;
mod server;
mod support;
mod tiers;
mod visibility;
