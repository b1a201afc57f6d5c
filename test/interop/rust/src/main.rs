//! Lets the Go tests call Iggy's Rust SDK: one JSON request and reply a line.

mod protocol;

use std::error::Error;
use std::time::Duration;

use futures_util::StreamExt;
use iggy::prelude::*;
use tokio::io::{AsyncBufReadExt, BufReader};

use protocol::{Message, Reply, Request};

type Outcome = Result<(), Box<dyn Error>>;

struct Driver {
    client: IggyClient,
    producer: Option<IggyProducer>,
    consumer: Option<IggyConsumer>,
}

#[tokio::main]
async fn main() -> Outcome {
    let url = std::env::args().nth(1).ok_or("usage: galgo-interop URL")?;
    let mut driver = Driver {
        client: IggyClient::from_connection_string(&url)?,
        producer: None,
        consumer: None,
    };
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let request: Request = serde_json::from_str(&line)?;
        let mut reply = Reply::default();
        if let Err(error) = driver.perform(&request, &mut reply).await {
            reply.error = Some(error.to_string());
        }
        println!("{}", serde_json::to_string(&reply)?);
    }
    Ok(())
}

impl Driver {
    async fn perform(&mut self, request: &Request, reply: &mut Reply) -> Outcome {
        match request.op.as_str() {
            "open_producer" => self.open_producer(request).await?,
            "produce" => {
                let producer = self.producer.as_ref().ok_or("no producer is open")?;
                reply.confirm(&producer.send(request.batch()?).await?);
            }
            "close_producer" => {
                let producer = self.producer.take().ok_or("no producer is open")?;
                producer.shutdown().await;
            }
            "open_consumer" => self.open_consumer(request).await?,
            "consume" => {
                for _ in 0..request.count {
                    let next = self.consumer()?.next().await.ok_or("the consumer ended")?;
                    let received = next.map_err(|failure| failure.error)?;
                    reply.messages.push(Message::from_sdk(&received.message)?);
                }
            }
            "seek" => {
                let consumer = self.consumer()?;
                consumer.seek(request.partition, request.strategy()).await?;
            }
            "close_consumer" => self.consumer()?.shutdown().await?,
            _ => call(&self.client, request, reply).await?,
        }
        Ok(())
    }

    /// Opens the high-level producer, which creates what is missing.
    async fn open_producer(&mut self, request: &Request) -> Outcome {
        let (expiry, size) = (IggyExpiry::ServerDefault, MaxTopicSize::ServerDefault);
        let builder = self
            .client
            .producer(&request.stream, &request.topic)?
            .partitioning(request.partitioning()?)
            .create_stream_if_not_exists()
            .create_topic_if_not_exists(request.partitions.max(1), expiry, size);
        let producer = match request.background {
            true => builder.background(BackgroundConfig::builder().build()),
            false => builder.idempotent(),
        }
        .build();
        producer.init().await?;
        self.producer = Some(producer);
        Ok(())
    }

    /// Opens the high-level consumer on every partition, outside any group.
    async fn open_consumer(&mut self, request: &Request) -> Outcome {
        let mut options = PollOptions::wait(Duration::from_secs(5).into());
        if request.auto_commit {
            options.commit = CommitPolicy::Auto(AutoCommit::default());
        }
        let mut consumer = self
            .client
            .consumer(&request.consumer, &request.stream, &request.topic)?
            .partitions(0..request.partitions.max(1))
            .polling_strategy(request.strategy())
            .poll_options(options)
            .build();
        consumer.init().await?;
        self.consumer = Some(consumer);
        Ok(())
    }

    fn consumer(&mut self) -> Result<&mut IggyConsumer, &'static str> {
        self.consumer.as_mut().ok_or("no consumer is open")
    }
}

/// Makes one of the client's own calls.
async fn call(client: &IggyClient, request: &Request, reply: &mut Reply) -> Outcome {
    let stream = &Identifier::named(&request.stream)?;
    let topic = &Identifier::named(&request.topic)?;
    let consumer = &Consumer::new(Identifier::named(&request.consumer)?);
    let partition = request.partition;
    let topic_names = |topics: Vec<Topic>| topics.into_iter().map(|each| each.name).collect();
    match request.op.as_str() {
        "connect" => client.connect().await?,
        "ping" => client.ping().await?,
        "login" => {
            let (username, password) = (&request.username, &request.password);
            client.login_user(username, password).await?;
        }
        "logout" => client.logout_user().await?,
        "create_stream" => {
            let options = StreamCreateOptions::default();
            client.create_stream(&request.stream, &options).await?;
        }
        "list_streams" => {
            let streams = client.get_streams().await?;
            reply.names = Some(streams.into_iter().map(|each| each.name).collect());
        }
        "get_stream" => {
            let found = client.get_stream(stream).await?;
            reply.names = found.map(|details| topic_names(details.topics));
        }
        "delete_stream" => client.delete_stream(stream).await?,
        "create_topic" => {
            let options = TopicCreateOptions {
                partitions_count: Some(request.partitions),
                ..Default::default()
            };
            client
                .create_topic(stream, &request.topic, &options)
                .await?;
        }
        "list_topics" => reply.names = Some(topic_names(client.get_topics(stream).await?)),
        "get_topic" => {
            if let Some(details) = client.get_topic(stream, topic).await? {
                let counts = details.partitions.iter().map(|each| each.messages_count);
                reply.counts = Some(counts.collect());
            }
        }
        "delete_topic" => client.delete_topic(stream, topic).await?,
        "send" => {
            let (partitioning, mut batch) = (request.partitioning()?, request.batch()?);
            let sent = client.send_messages(stream, topic, &partitioning, &mut batch);
            reply.confirm(&sent.await?);
        }
        "poll" => {
            let mut options = PollOptions::default();
            (options.count, options.max_bytes) = (request.count, 8 << 20);
            if request.auto_commit {
                options.commit = CommitPolicy::OnRead;
            }
            let strategy = request.strategy();
            let polled =
                client.poll_messages(stream, topic, partition, consumer, &strategy, options);
            for message in &polled.await?.messages {
                reply.messages.push(Message::from_sdk(message)?);
            }
        }
        "store_offset" => {
            client
                .store_consumer_offset(consumer, stream, topic, Some(partition), request.offset)
                .await?;
        }
        "get_offset" => {
            let stored = client.get_consumer_offset(consumer, stream, topic, Some(partition));
            reply.offset = stored.await?.map(|info| info.stored_offset);
        }
        unknown => panic!("no such op: {unknown}"),
    }
    Ok(())
}
