# frozen_string_literal: true

Rails.application.routes.draw do
  root to: redirect("/products")
  resources :products, only: %i[index show] do
    resources :reviews, only: :create
  end
  resources :categories, only: :show, param: :slug
  resource :quote, only: :create
end
