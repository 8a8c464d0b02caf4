# frozen_string_literal: true

require_relative "../lib/control"

environment "production"
bind "tcp://127.0.0.1:0"
workers 2
threads 5, 5
preload_app!
worker_check_interval 1
# Puma's queue may close a connection when its worker stops. Without one, a restart is no excuse for a lost request.
queue_requests false

on_worker_boot { |index| Soak::Control.new(index).listen }

# The driver holds the other end of standard input. However it dies, the server's process group goes with it.
Thread.new do
  $stdin.read
  Process.kill(:KILL, -Process.pid)
end
