//! From the files of a [`Tls`] to what rustls connects with.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use seawall_core::BoxError;
use tokio_rustls::TlsConnector;

use crate::Tls;

#[derive(Clone)]
pub(super) struct Connector(pub(super) TlsConnector);

impl std::fmt::Debug for Connector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Connector")
    }
}

/// Reads the files, which blocks.
pub(super) fn load(tls: &Tls) -> Result<Connector, BoxError> {
    let certificates = |pem: &str| -> Result<Vec<_>, _> {
        CertificateDer::pem_slice_iter(pem.as_bytes()).collect()
    };
    let (pems, mut roots) = (tls.pems()?, RootCertStore::empty());
    roots.add_parsable_certificates(match &pems.ca {
        Some(ca) => certificates(ca)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    if roots.is_empty() {
        return Err("there is no certificate authority to trust".into());
    }
    let config =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
    let config = match &pems.identity {
        Some((chain, key)) => {
            // The parser's own error can quote the file.
            let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
                .map_err(|_| "the key's file holds no private key")?;
            config.with_client_auth_cert(certificates(chain)?, key)?
        }
        None => config.with_no_client_auth(),
    };
    Ok(Connector(Arc::new(config).into()))
}
