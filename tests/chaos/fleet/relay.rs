//! A TCP relay on loopback that can go silent, as a cut cable does.

use std::sync::Arc;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{OwnedRwLockWriteGuard, RwLock},
};

pub struct Relay {
    pub address: String,
    cable: Arc<RwLock<()>>,
}

impl Relay {
    pub async fn to(target: &str) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), target.to_owned());
        let relay = Self { address: listener.local_addr().unwrap().to_string(), cable: Arc::default() };
        let cable = relay.cable.clone();
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let Ok(far) = TcpStream::connect(&target).await else { continue };
                let ((near_in, near_out), (far_in, far_out)) = (near.into_split(), far.into_split());
                tokio::spawn(carry(near_in, far_out, cable.clone()));
                tokio::spawn(carry(far_in, near_out, cable.clone()));
            }
        });
        relay
    }

    /// Nothing passes until the returned value drops.
    pub async fn cut(&self) -> OwnedRwLockWriteGuard<()> {
        self.cable.clone().write_owned().await
    }
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, cable: Arc<RwLock<()>>) -> std::io::Result<()> {
    let mut buffer = [0; 8192];
    while let read @ 1.. = from.read(&mut buffer).await? {
        drop(cable.read().await);
        to.write_all(&buffer[..read]).await?;
    }
    Ok(())
}
