# frozen_string_literal: true

# Parses, validates and executes queries of a blog's API, with graphql 2.2.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "graphql"
require "json"

made_up = Harness::MadeUp
Author = Struct.new(:id, :name, :city)
Comment = Struct.new(:id, :body, :author)
Post = Struct.new(:id, :title, :body, :state, :published_at, :tags, :author, :comments, keyword_init: true)

AUTHORS = Array.new(20) { |id| Author.new(id, made_up.person, made_up.city) }
POSTS = Array.new(100) do |id|
  comments = Array.new(rand(6)) { |number| Comment.new((id * 10) + number, made_up.sentence, AUTHORS.sample) }
  Post.new(id:, title: made_up.title, body: made_up.paragraph, state: %w[DRAFT LIVE LIVE].sample, comments:,
           published_at: made_up.time, tags: Array.new(3) { made_up.noun }, author: AUTHORS.sample)
end

# The states of a post.
class StateType < GraphQL::Schema::Enum
  value "DRAFT"
  value "LIVE"
end

# Who wrote a post or a comment.
class AuthorType < GraphQL::Schema::Object
  field :id, ID, null: false
  field :name, String, null: false
  field :city, String
end

# A reader's comment.
class CommentType < GraphQL::Schema::Object
  field :id, ID, null: false
  field :body, String, null: false
  field :author, AuthorType, null: false
end

# A post.
class PostType < GraphQL::Schema::Object
  field :id, ID, null: false
  field :title, String, null: false
  field :state, StateType, null: false
  field :published_at, GraphQL::Types::ISO8601DateTime
  field :tags, [String], null: false
  field :author, AuthorType, null: false
  field :comments, [CommentType], null: false
  field(:excerpt, String, null: false) { argument :length, Integer, required: false, default_value: 80 }

  def excerpt(length:) = object.body[0, length]
end

# Where queries start.
class QueryType < GraphQL::Schema::Object
  field(:post, PostType) { argument :id, ID }
  field(:posts, PostType.connection_type, null: false) { argument :state, StateType }

  def post(id:) = POSTS[Integer(id)]
  def posts(state:) = POSTS.select { |post| post.state == state }
end

# The API.
class BlogSchema < GraphQL::Schema
  query QueryType
  max_depth 10
end

FEED = <<~GRAPHQL
  query Feed($state: State!, $count: Int = 10) {
    posts(state: $state, first: $count) {
      pageInfo { hasNextPage endCursor }
      edges { node { id title teaser: excerpt(length: 40) publishedAt tags author { ...Byline } } }
    }
  }
  fragment Byline on Author { id name city }
GRAPHQL
PAGE = <<~GRAPHQL
  query Page($id: ID!, $withComments: Boolean!) {
    post(id: $id) {
      __typename title state excerpt author { name }
      comments @include(if: $withComments) { id body author { id name } }
    }
  }
GRAPHQL

requests = Array.new(8) { [FEED, { "state" => %w[DRAFT LIVE].sample, "count" => rand(5..20) }] } +
           Array.new(24) { [PAGE, { "id" => rand(100).to_s, "withComments" => rand(4).positive? }] }

run_benchmark do
  results = requests.map { |query, variables| BlogSchema.execute(query, variables:).to_h }
  Harness.check(results.filter_map { |result| result["errors"] }, [])
  Harness.check_text(JSON.generate(results), 259_266_127)
end
