az network vnet create -g shop -n main --address-prefixes 10.40.0.0/16 --subnet-name nodes --subnet-prefixes 10.40.0.0/24
az aks create -g shop -n shop --network-plugin azure --nodepool-name system --node-count 9 --max-pods 30 \
  --service-cidr 172.20.0.0/16 --dns-service-ip 172.21.0.10 \
  --vnet-subnet-id "$(az network vnet subnet show -g shop --vnet-name main -n nodes --query id -o tsv)"
