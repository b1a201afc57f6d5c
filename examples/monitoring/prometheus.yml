global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One job for each broker or cluster: the rules and the dashboard add up by job.
  - job_name: galgo
    static_configs:
      - targets: ["127.0.0.1:9464"] # in a cluster, every node
